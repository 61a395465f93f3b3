/** The JVM finds null pointers and stack overflows by SIGSEGV, so this ends well only if its handler gets them. */
public class Faults {
    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    public static void main(String[] arguments) {
        int caught = 0;
        for (int i = 0; i < 2_000_000; i++) {
            try {
                (i % 10 == 0 ? null : "text").length();
            } catch (NullPointerException expected) {
                caught++;
            }
        }
        try {
            descend(0);
        } catch (StackOverflowError expected) {
            System.out.println(caught);
        }
    }
}
