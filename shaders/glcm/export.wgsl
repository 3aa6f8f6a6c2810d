// Feature export. Writes a band for each of the FEATURES features at each angle, or if MERGED for its mean over the
// angles.

// The fill value of each band, for an invalid pixel or a GLCM with no valid pair. It is given as bits, because WGSL
// cannot otherwise pass on a NaN.
var<storage> stand_ins: array<u32>;
var<uniform> bands_area: Area;
var<storage, read_write> bands: array<u32>;

var<private> invalid: bool;

fn begin(at: Spot) {
    invalid = !is_valid(at.row * windows.step, at.col * windows.step);
}

fn put_band(at: Spot, band: i32, value: f32, missing: bool) {
    bands[place(bands_area, band, at.row, at.col)] = select(bitcast<u32>(value), stand_ins[band], missing || invalid);
}

fn take(at: Spot, index: i32, values: vec4f, missing: vec4<bool>) {
    if MERGED {
        put_band(at, part.band + index, 0.25 * ((values.x + values.y) + (values.z + values.w)), any(missing));
    } else {
        for (var angle = 0; angle < 4; angle++) { // unrolled
            put_band(at, part.band + angle * FEATURES + index, values[angle], missing[angle]);
        }
    }
}

fn end(at: Spot) {}
