// The guide of the edge-aware filter: linear mixes of each band's mean over a cell of side GRID.
// `src/compute/edge_aware.rs` defines it.
//
// Uses: tile.wgsl

// For each of the BANDS bands: its three weights, and its centre.
var<storage> guide_bands: array<vec4f>;
var<uniform> guide_area: Area;
var<storage, read_write> guide: array<vec4f>;

@compute @workgroup_size(32, WORKGROUP_ROWS)
fn edge_guide(@builtin(global_invocation_id) thread: vec3u) {
    let at = spot(guide_area, thread, 1);
    if !at.inside {
        return;
    }
    var mixed = vec3f();
    var count = 0u;
    for (var band = 0; band < BANDS; band++) {
        var sum = 0u;
        count = 0u;
        for (var pixel = 0; pixel < CELL_PIXELS; pixel++) { // unrolled
            let row = at.row * GRID + pixel / GRID;
            let col = at.col * GRID + pixel % GRID;
            let valid = u32(is_valid(row, col));
            sum += valid * sample_at(band, row, col);
            count += valid;
        }
        mixed += guide_bands[band].xyz * (f32(sum) / f32(max(count, 1u)) - guide_bands[band].w);
    }
    mixed = clamp(mixed, vec3f(-GUIDE_LIMIT), vec3f(GUIDE_LIMIT));
    guide[place(guide_area, 0, at.row, at.col)] = vec4(select(mixed.x, GUIDE_INVALID, count == 0), mixed.yz, 0.0);
}
