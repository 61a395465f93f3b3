/* For Native.java. */
#include <jni.h>
#include <stdlib.h>

JNIEXPORT void JNICALL Java_Native_planted(JNIEnv *java, jclass own, jstring text, jboolean leaks)
{
	const char *characters = (*java)->GetStringUTFChars(java, text, NULL);
	void *volatile block = malloc(100);

	(void)own;
	if (leaks)
		return;
	free(block);
	(*java)->ReleaseStringUTFChars(java, text, characters);
}
