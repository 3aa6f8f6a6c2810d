// Bilinear upsampling and argmax. The class scores are interpolated between the centres of grid cells of side 2^SHIFT,
// and each pixel takes the class with the highest. The arithmetic is in integers, and a tie goes to the lowest class.

var<uniform> choices_area: Area;
// The scores of the CLASSES classes. Each layer holds four classes (a quad), or eight if PACKED.
// Scores are never negative, and those past the last class are 0.
var<storage> choices: array<vec4i>;

const GRID = 1 << SHIFT;

// The scores of the four classes from `4 * quad` onwards. `at` is the cell's index in `choices`.
fn scores_at(at: i32, quad: i32) -> vec4i {
    if PACKED {
        let classes = unpack_i16x8(choices[at]);
        return select(classes.first, classes.second, (quad & 1) == 1);
    }
    return choices[at];
}

fn class_at(row: i32, col: i32) -> u32 {
    let from_centre = vec2(row, col) - GRID / 2;
    let cell = from_centre >> vec2u(SHIFT);
    let far = 2 * (from_centre & vec2(GRID - 1)) + 1;
    let near = 2 * GRID - far;
    var best = vec4(-1);
    var winners = vec4i();
    for (var quad = 0; quad < (CLASSES + 3) / 4; quad++) {
        let at = place(choices_area, select(quad, quad >> 1u, PACKED), cell.x, cell.y);
        var scores = scores_at(at, quad);
        if GRID > 1 {
            let below = at + choices_area.pitch;
            scores = near.x * (near.y * scores + far.y * scores_at(at + 1, quad))
                + far.x * (near.y * scores_at(below, quad) + far.y * scores_at(below + 1, quad));
        }
        winners = select(winners, 4 * quad + vec4(0, 1, 2, 3), scores > best);
        best = max(best, scores);
    }
    let most = max(max(best.x, best.y), max(best.z, best.w));
    let tied = select(vec4(CLASSES), winners, best == vec4(most));
    return u32(min(min(tied.x, tied.y), min(tied.z, tied.w)));
}
