#!/bin/sh
# The JVM runs threads and compiled code, and turns faults into exceptions in its own signal handler.
set -eu
cat >Main.java <<END
import java.nio.ByteBuffer;
import java.util.stream.IntStream;

public class Main {
    static int length(String text) {
        try {
            return text.length();
        } catch (NullPointerException expected) {
            return 0;
        }
    }

    static int descend(int depth) {
        return descend(depth + 1) + 1;
    }

    public static void main(String[] arguments) {
        System.out.println(IntStream.range(0, 200000).parallel().map(i -> length(i % 50000 == 0 ? null : "n" + i)).sum());
        System.out.println(IntStream.range(0, 5000).parallel().map(i -> ByteBuffer.allocateDirect(i).capacity()).sum());
        try {
            descend(0);
        } catch (StackOverflowError expected) {
            System.out.println("overflowed");
        }
    }
}
END
javac Main.java
./checked java -Xmx128m Main
