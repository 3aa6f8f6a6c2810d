// Writes each pixel's class, four to a word, or NO_CLASS where it is invalid. The class comes from
//
//     fn class_at(row: i32, col: i32) -> u32

var<uniform> classes_area: Area;
var<storage, read_write> classes: array<u32>;

@compute @workgroup_size(32, WORKGROUP_ROWS)
fn write_classes(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(classes_area, thread, 4);
    if at.inside {
        var word = 0u;
        for (var byte = 0; byte < 4; byte++) {
            let col = min(at.col + byte, classes_area.left + classes_area.width - 1);
            word |= select(NO_CLASS, class_at(at.row, col), is_valid(at.row, col)) << u32(8 * byte);
        }
        classes[place(classes_area, 0, at.row, at.col) >> 2u] = word;
    }
}
