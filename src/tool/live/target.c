#include "tool/live/target.h"

#include "common/live_format.h"
#include "tool/base/message.h"
#include "tool/base/rights.h"
#include "tool/live/container.h"
#include "tool/live/discovery.h"
#include "tool/live/proc.h"
#include "tool/trace/live.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

int target_parse_pid(const char *word, GError **error)
{
	g_autofree char *text = g_strstrip(g_strdup(word));
	guint64 pid = 0;

	if (g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &pid, NULL))
		return (int)pid;
	message_fail(error, "'%.40s' is not a process id", word);
	return 0;
}

/* A file that may be a process's live profile. Anyone can make one in those directories, so a name proves nothing. */
struct candidate {
	char *path; /* with a link resolved */
	int file;
	struct stat status;
};

static void clear_candidate(void *data)
{
	struct candidate *candidate = data;

	if (candidate->file >= 0)
		close(candidate->file);
	g_free(candidate->path);
}

/* A link counts only if it keeps the name, and is its file's owner's or root's. */
static bool open_candidate(struct candidate *candidate, const char *path)
{
	g_autofree char *linked = g_file_read_link(path, NULL);
	const char *root = g_str_has_prefix(path, "/proc/") ? strstr(path, "/root/") + strlen("/root") : path;
	struct stat entry;

	*candidate = (struct candidate){ linked ? g_strdup_printf("%.*s%s", (int)(root - path), path, linked)
						: g_strdup(path),
					 -1 };
	if (lstat(path, &entry) != 0 || !g_str_has_suffix(candidate->path, strrchr(path, '/')))
		return false;
	candidate->file = open(candidate->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
	return candidate->file >= 0 && fstat(candidate->file, &candidate->status) == 0 &&
	       S_ISREG(candidate->status.st_mode) && (entry.st_uid == candidate->status.st_uid || entry.st_uid == 0) &&
	       trace_live_probe(candidate->file) == LIVE_PROFILE;
}

static void add_paths(GPtrArray *paths, const char *root, int pid)
{
	static const char *const directories[] = { LIVE_DIRECTORIES };

	for (size_t i = 0; i < G_N_ELEMENTS(directories); i++) {
		g_autofree char *pattern =
			g_strdup_printf("%s%s/" LIVE_PREFIX "%d.*" LIVE_ENDING, root, directories[i], pid);
		glob_t found = { 0 };

		glob(pattern, 0, NULL, &found);
		for (size_t at = 0; at < found.gl_pathc; at++)
			g_ptr_array_add(paths, g_strdup(found.gl_pathv[at]));
		globfree(&found);
	}
}

/* It may have made its file before it changed its root. */
static GPtrArray *paths_for(int pid)
{
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
	g_autofree char *root = container_root(pid);

	if (*root)
		add_paths(paths, root, container_own_pid(pid));
	add_paths(paths, "", pid);
	return paths;
}

static bool is_in_use(int file)
{
	if (flock(file, LOCK_SH | LOCK_NB) != 0)
		return errno == EWOULDBLOCK;
	flock(file, LOCK_UN);
	return false;
}

static const char *status_field(const char *status, const char *name)
{
	g_autofree char *key = g_strdup_printf("\n%s:\t", name);
	const char *line = strstr(status, key);

	return line ? line + strlen(key) : "";
}

static bool read_status(struct target *target)
{
	g_autofree char *status = proc_read(target->pid, "status");

	if (!status || !g_str_has_prefix(status, "Name:\t"))
		return false;
	const char *name = status + strlen("Name:\t");
	char state = *status_field(status, "State");

	target->name = g_strndup(name, strcspn(name, "\n"));
	target->user = (uid_t)proc_number(status, "Uid:", 0);
	target->is_stopped = state == 'T' || state == 't';
	target->handles_signal = strtoull(status_field(status, "SigCgt"), NULL, 16) >> (LIVE_SIGNAL - 1) & 1;
	/* A process whose first thread has ended looks like a zombie too. */
	return state != 'Z' || proc_number(status, "Threads:", 0) > 1;
}

/* How certain it is that a file belongs to the process. */
enum trust {
	TRUST_NONE,
	TRUST_OTHER_USER, /* the process has ended, and for all that root knows it was that user's */
	TRUST_LEFT,       /* it is the caller's, root's, or that of the user who has the id now */
	TRUST_RUNNING,
};

static enum trust trust_in(const struct target *target, bool is_running, const struct candidate *candidate)
{
	uid_t owner = candidate->status.st_uid, caller = rights_own_user();
	bool is_theirs = is_running && owner == target->user;

	if (is_running && (is_theirs || owner == 0) && is_in_use(candidate->file))
		return TRUST_RUNNING;
	if (owner == caller || owner == 0 || (caller == 0 && is_theirs))
		return TRUST_LEFT;
	return caller == 0 && !is_running ? TRUST_OTHER_USER : TRUST_NONE;
}

struct search {
	bool is_running;
	enum trust trust;
	bool is_ambiguous; /* files of several other users are trusted as little */
	uid_t owner;
};

/* Gives the target the newest of the files that can be trusted most, if there is one. */
static struct search find_file(struct target *target)
{
	WITH_OWN_RIGHTS;
	g_autoptr(GPtrArray) paths = paths_for(target->pid);
	struct search search = { read_status(target) };
	struct candidate best = { .file = -1 }, candidate;

	for (unsigned i = 0; i < paths->len; i++, clear_candidate(&candidate)) {
		enum trust trust = open_candidate(&candidate, paths->pdata[i])
					   ? trust_in(target, search.is_running, &candidate)
					   : TRUST_NONE;

		if (trust == TRUST_NONE || trust < search.trust)
			continue;
		search.is_ambiguous = trust == TRUST_OTHER_USER && trust == search.trust &&
				      (search.is_ambiguous || candidate.status.st_uid != best.status.st_uid);
		if (trust > search.trust || candidate.status.st_ctime >= best.status.st_ctime) {
			struct candidate former = best;

			best = candidate;
			candidate = former;
			search.trust = trust;
		}
	}
	target->file = best.file;
	target->path = best.path;
	search.owner = best.status.st_uid;
	return search;
}

static bool open_running(struct target *target, GError **error)
{
	target->pid = discovery_follow(target->pid);

	struct search search = find_file(target);
	uid_t caller = rights_own_user();

	if (!search.is_running)
		return search.trust
			       ? message_fail(error, "process %d has ended; `leaktrace report %s` shows what it held",
					      target->pid, target->path)
			       : message_fail(error, "there is no process %d", target->pid);
	if (caller != 0 && caller != target->user)
		return message_fail(error,
				    "%s (pid %d) belongs to another user; only its owner and root may look at it",
				    target->name, target->pid);
	if (search.trust != TRUST_RUNNING)
		return message_fail(
			error,
			"%s (pid %d) has no live profile; begin one with `leaktrace attach %d`, or start it with "
			"`leaktrace run --live` or with the preload and LEAKTRACE_LIVE=1",
			target->name, target->pid, target->pid);
	return rights_limit_to(target->user, error);
}

static bool open_profile(struct target *target, GError **error)
{
	struct search search = find_file(target);

	if (!search.trust)
		return message_fail(
			error, "cannot read %d: there is no such file, and no live profile of a process with that id",
			target->pid);
	if (search.is_ambiguous)
		return message_fail(
			error, "several users have a live profile of a process %d, such as %s; name the one to read",
			target->pid, target->path);
	if (search.trust == TRUST_OTHER_USER)
		message_print("note: reading %s, which belongs to user %u", target->path, search.owner);
	return rights_limit_to(search.trust == TRUST_RUNNING ? target->user : search.owner, error);
}

static struct target *new_target(int pid)
{
	return g_memdup2(&(struct target){ .pid = pid, .file = -1 }, sizeof(struct target));
}

static struct target *open_by(bool (*find)(struct target *, GError **), const char *pid, GError **error)
{
	struct target *target = new_target(target_parse_pid(pid, error));

	if (!target->pid || !find(target, error))
		g_clear_pointer(&target, target_free);
	return target;
}

struct target *target_open(const char *pid, GError **error)
{
	return open_by(open_running, pid, error);
}

struct target *target_open_profile(const char *pid, GError **error)
{
	return open_by(open_profile, pid, error);
}

bool target_is_process_id(const char *word)
{
	return target_parse_pid(word, NULL) != 0;
}

bool target_has_profile(int pid)
{
	struct target *target = new_target(pid);
	bool has_profile = find_file(target).trust == TRUST_RUNNING;

	target_free(target);
	return has_profile;
}

char *target_find_profile(const char *pid)
{
	struct target *target = new_target(target_parse_pid(pid, NULL));
	char *path = target->pid && !find_file(target).is_ambiguous ? g_steal_pointer(&target->path) : NULL;

	target_free(target);
	return path;
}

void target_free(struct target *target)
{
	if (target->file >= 0)
		close(target->file);
	g_free(target->path);
	g_free(target->name);
	g_free(target);
}

/* Linux counts the filters since 5.9. */
bool target_has_unread_filter(const struct target *target)
{
	g_autofree char *status = proc_read(proc_running_thread(target->pid), "status");

	return proc_number(status, "Seccomp:", 0) == SECCOMP_MODE_FILTER &&
	       proc_number(status, "Seccomp_filters:", UINT64_MAX) > trace_live_filters_read(target->file);
}

bool target_is_alive(const struct target *target)
{
	return trace_live_probe(target->file) == LIVE_PROFILE && is_in_use(target->file);
}
