// Where the elements of a plane lie. Rows and columns count from the corner of the tile's core.

const NO_CLASS = 255u;
const NO_LEVEL = 255u;

struct Area {
    top: i32,
    left: i32,
    height: i32,
    width: i32,
    // The elements from one row to the next.
    pitch: i32,
}

fn place(area: Area, layer: i32, row: i32, col: i32) -> i32 {
    return (layer * area.height + row - area.top) * area.pitch + col - area.left;
}

// The first of the `across` elements, side by side, that one thread works on.
struct Spot {
    layer: i32,
    row: i32,
    col: i32,
    inside: bool,
}

fn spot(area: Area, thread: vec3u, across: i32) -> Spot {
    let at = vec3i(thread);
    return Spot(at.z, area.top + at.y, area.left + at.x * across, at.y < area.height && at.x * across < area.width);
}

// The byte at index `at`, given the word at `at >> 2`.
fn byte_of(word: u32, at: i32) -> u32 {
    return (word >> (u32(at & 3) * 8u)) & 255u;
}

// Eight 16-bit numbers, called a lane group, are packed into four words, each `low + 65536 * high`. Adding two words
// then adds both their halves, signs included, so long as the sums fit 16 bits.
struct I32x8 {
    first: vec4i,
    second: vec4i,
}

fn pack_i16x8(lane_group: I32x8) -> vec4i {
    return lane_group.first + (lane_group.second << vec4u(16));
}

fn unpack_i16x8(words: vec4i) -> I32x8 {
    return I32x8((words << vec4u(16)) >> vec4u(16), (words + 0x8000) >> vec4u(16));
}

// A vote packs a weight above an inverted class index. The largest vote then has the highest weight, and among equal
// weights the lowest class.
fn vote(weight: u32, index: u32) -> u32 {
    return (weight << 8u) | (255u - index);
}

fn class_of(vote: u32) -> u32 {
    return ~vote & 255u;
}
