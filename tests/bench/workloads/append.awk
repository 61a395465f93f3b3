# Grows many strings a piece at a time, so that most heap calls are to realloc.
BEGIN {
    for (round = 0; round < 2; round++) {
        for (i = 0; i < 250000; i++) {
            line = ""
            for (j = 0; j < 3; j++)
                line = line "field" j
            logs[i * 7919 % 20011] = logs[i * 7919 % 20011] line
        }
        for (key in logs)
            total += length(logs[key])
        delete logs
    }
    print total
}
