// For 8-bit values: which pixels reach each possible threshold, worked out once for all the windows that share them.
// Counting then looks a row up, where it would otherwise compare eight bit planes with each threshold.

// For each row and word of `bits`, and each of the TABLE_ENTRIES thresholds: that word and the next.
var<storage, read_write> table: array<vec2u>;

@compute @workgroup_size(64)
fn tabulate_thresholds(@builtin(global_invocation_id) thread: vec3u) {
    let threshold = thread.x;
    let row = bits_area.top + i32(thread.z);
    let col = bits_area.left + 32 * i32(thread.y);
    if threshold < TABLE_ENTRIES {
        let own = Thresholds(threshold);
        let words = vec2(reaching(own, 0, row, col)[0], reaching(own, 0, row, col + 32)[0]);
        table[TABLE_ENTRIES * word_place(0, row, col) + i32(threshold)] = words;
    }
}
