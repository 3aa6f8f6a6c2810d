// Reads a pixel's class from a plane of votes, in which the classifier or the filter has already chosen it.

var<uniform> choices_area: Area;
var<storage> choices: array<u32>;

fn class_at(row: i32, col: i32) -> u32 {
    return class_of(choices[place(choices_area, 0, row, col)]);
}
