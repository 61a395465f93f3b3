#!/bin/sh
# nginx serves requests before and after a reload. Started by root, its workers run as another user.
set -eu
ask() { curl --silent --fail --noproxy '*' --compressed --unix-socket nginx.sock "$@"; }

cat >nginx.conf <<END
daemon off;
worker_processes 2;
pid nginx.pid;
events {}
http {
	access_log off;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	gzip on; gzip_min_length 1; gzip_types *;
	server { listen unix:nginx.sock; location ~ ^/(\d+) { return 200 "page \$1\n"; } }
}
END
./checked nginx -p . -c nginx.conf -e stderr &
until ask http://localhost/0; do
	kill -0 $!
	sleep 0.05
done
ask 'http://localhost/[1-200]' | cksum
kill -HUP $!
ask --retry 3 --retry-all-errors 'http://localhost/[1-200]' | cksum
kill -QUIT $!
wait $!
