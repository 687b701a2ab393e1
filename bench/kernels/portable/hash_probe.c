KERNEL(OUT(int) places, IN(uint) table, IN(uint) keys, int count, int bits) {
    FOR(i, count) {
        uint key = keys[i], place = key * 2654435761u >> (32 - bits);
        while (table[place] != key && table[place] != 0u) place = (place + 1u) & ((1u << bits) - 1u);
        places[i] = table[place] == key ? (int)place : -2;
    }
}
