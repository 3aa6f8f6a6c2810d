// A pixel's class, where the scorer or the filter has chosen it.

var<uniform> choices_area: Area;
var<storage> choices: array<u32>;

fn class_at(row: i32, col: i32) -> u32 {
    return class_of(choices[place(choices_area, 0, row, col)]);
}
