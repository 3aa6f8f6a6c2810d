// The Haralick statistics of one window's GLCMs. The four components of a vector are the four angles. Each statistic's
// function has the name that users know it by.
//
// Moments are central, and each logarithm is taken relative to that of the total, to avoid catastrophic cancellation in
// windows that are nearly flat. After the first pass over the cells, BY_SUMS, BY_DIFFERENCES and BY_LEVELS say which
// other passes are needed.

// A window whose variance is below this counts as flat. A single differing pair in the largest window gives a variance
// well above it, and rounding error gives one well below it.
const FLAT = 1e-7;

// Sums over a window's pairs, whose levels are `i` and `j`.
struct Summary {
    total: vec4f,
    // The number of pairs off the diagonal.
    unequal: vec4f,
    // The sums of `i + j`, of `|i - j|`, of `(i - j)^2`, and of `1 / (1 + (i - j)^2)`.
    sums: vec4f,
    differences: vec4f,
    squares: vec4f,
    inverse_differences: vec4f,
    // The sum of the count in each pair's cell of the symmetric matrix, from which the angular second moment follows.
    squared_counts: vec4f,
    // Central moments: the sums of the second, third and fourth powers of `i + j` minus its mean, and the sum of the
    // square of `|i - j|` minus its mean.
    sum_moments: mat3x4f,
    difference_moment: vec4f,
    // Entropy terms in nats: the sums of `-ln(p)`, where `p` is the relative frequency of the pair's cell, of its
    // `i + j`, of its `|i - j|`, and of each of its two levels.
    cell_nats: vec4f,
    sum_nats: vec4f,
    difference_nats: vec4f,
    level_nats: vec4f,
}

// Division with one Newton correction. A GPU's division is only approximate, and this makes whole quotients exact.
fn ratio(above: vec4f, below: vec4f) -> vec4f {
    let rough = above / below;
    return rough + fma(-rough, below, above) / below;
}

fn nats(count: vec4f, total: vec4f) -> vec4f {
    return select(count * (log(total) - log(max(count, vec4(0.5)))), vec4f(), count == total);
}

fn read_cells(own: ptr<function, Summary>, at: Spot) {
    // These are summed as integers, so they are exact.
    var total = vec4u();
    var unequal = vec4u();
    var sums = vec4u();
    var differences = vec4u();
    var squares = vec4u();
    for (var high = 0; high < LEVELS; high++) {
        for (var low = 0; low <= high; low++) {
            let count = counts_at(at, triangle_index(high, low));
            let gap = u32(high - low);
            total += count;
            unequal += count * min(gap, 1);
            sums += count * u32(high + low);
            differences += count * gap;
            squares += count * (gap * gap);
            (*own).inverse_differences += vec4f(count) * (1.0 / f32(1 + gap * gap));
            (*own).squared_counts += vec4f(count) * vec4f(count) * select(0.5, 1.0, gap == 0);
        }
    }
    (*own).total = vec4f(total);
    (*own).unequal = vec4f(unequal);
    (*own).sums = vec4f(sums);
    (*own).differences = vec4f(differences);
    (*own).squares = vec4f(squares);
}

fn read_sums(own: ptr<function, Summary>, at: Spot) {
    let centre = sum_average(*own);
    for (var sum = 0; sum < 2 * LEVELS - 1; sum++) {
        var bin = vec4f();
        var cell_nats = vec4f();
        for (var high = (sum + 1) >> 1u; high < min(LEVELS, sum + 1); high++) {
            let count = vec4f(counts_at(at, triangle_index(high, sum - high)));
            bin += count;
            cell_nats += nats(count, pairs(*own));
        }
        let gap = f32(sum) - centre;
        let second = bin * gap * gap;
        (*own).sum_moments += mat3x4(second, second * gap, second * gap * gap);
        (*own).cell_nats += cell_nats;
        (*own).sum_nats += nats(bin, pairs(*own));
    }
}

fn read_differences(own: ptr<function, Summary>, at: Spot) {
    let centre = dissimilarity(*own);
    for (var difference = 0; difference < LEVELS; difference++) {
        var bin = vec4u();
        for (var high = difference; high < LEVELS; high++) {
            bin += counts_at(at, triangle_index(high, high - difference));
        }
        let gap = f32(difference) - centre;
        (*own).difference_moment += vec4f(bin) * gap * gap;
        (*own).difference_nats += nats(vec4f(bin), pairs(*own));
    }
}

fn read_levels(own: ptr<function, Summary>, at: Spot) {
    for (var level = 0; level < LEVELS; level++) {
        var ends = vec4u();
        for (var other = 0; other < LEVELS; other++) {
            ends += counts_at(at, triangle_index(max(level, other), min(level, other))) << vec4(u32(level == other));
        }
        (*own).level_nats += nats(0.5 * vec4f(ends), pairs(*own));
    }
}

fn summary_at(at: Spot) -> Summary {
    var own: Summary;
    read_cells(&own, at);
    if BY_SUMS {
        read_sums(&own, at);
    }
    if BY_DIFFERENCES {
        read_differences(&own, at);
    }
    if BY_LEVELS {
        read_levels(&own, at);
    }
    return own;
}

// A matrix with no pair has statistics that mean nothing, but are finite.
fn pairs(own: Summary) -> vec4f {
    return max(own.total, vec4(1.0));
}

fn energy(own: Summary) -> vec4f {
    return ratio(own.squared_counts, pairs(own) * pairs(own));
}

fn inertia(own: Summary) -> vec4f {
    return ratio(own.squares, pairs(own));
}

fn correlation(own: Summary) -> vec4f {
    let spread = sum_variance(own) + inertia(own);
    let found = ratio(sum_variance(own) - inertia(own), max(spread, vec4(FLAT)));
    return select(clamp(found, vec4(-1.0), vec4(1.0)), vec4(1.0), spread < vec4(FLAT));
}

fn variance(own: Summary) -> vec4f {
    return 0.25 * (sum_variance(own) + inertia(own));
}

fn homogeneity(own: Summary) -> vec4f {
    return ratio(own.inverse_differences, pairs(own));
}

fn sum_average(own: Summary) -> vec4f {
    return ratio(own.sums, pairs(own));
}

fn sum_variance(own: Summary) -> vec4f {
    return own.sum_moments[0] / pairs(own);
}

fn sum_entropy(own: Summary) -> vec4f {
    return own.sum_nats / pairs(own);
}

// A cell off the diagonal stands for two cells of the symmetric matrix, which adds one bit of entropy for its pairs.
fn entropy(own: Summary) -> vec4f {
    return (own.cell_nats + log(2.0) * own.unequal) / pairs(own);
}

fn difference_variance(own: Summary) -> vec4f {
    return own.difference_moment / pairs(own);
}

fn difference_entropy(own: Summary) -> vec4f {
    return own.difference_nats / pairs(own);
}

fn mutual_information(own: Summary) -> vec4f {
    return max(2.0 * own.level_nats / pairs(own) - entropy(own), vec4f());
}

fn imc1(own: Summary) -> vec4f {
    return 0.0 - min(mutual_information(own) / max(own.level_nats / pairs(own), vec4(FLAT)), vec4(1.0));
}

fn imc2(own: Summary) -> vec4f {
    let information = mutual_information(own);
    return select(vec4f(), sqrt(max(1.0 - exp(-2.0 * information), vec4f())), information > vec4f());
}

fn dissimilarity(own: Summary) -> vec4f {
    return ratio(own.differences, pairs(own));
}

fn cluster_shade(own: Summary) -> vec4f {
    return own.sum_moments[1] / pairs(own);
}

fn cluster_prominence(own: Summary) -> vec4f {
    return own.sum_moments[2] / pairs(own);
}

fn mean(own: Summary) -> vec4f {
    return 0.5 * sum_average(own);
}
