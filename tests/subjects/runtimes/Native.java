/** With LEAK set, its native method loses a block and a string's characters. */
public class Native {
    static native void planted(String text, boolean leaks);

    public static void main(String[] arguments) {
        System.loadLibrary("native");
        for (int i = 0; i < 10; i++)
            planted("text", System.getenv("LEAK") != null);
    }
}
