//! The examples at one node, sorted by each feature, and their best tests by gain ratio.

use rayon::prelude::*;

use crate::learn::Examples;

/// Gain ratio favours tests that split off a few examples, which on noisy labels makes a very deep tree. So a test must
/// send at least one example in this many to each side, unless no test can.
const LEAST_SIDE: usize = 32;

/// Information is counted in fixed point, with this many units to a bit. Integer sums do not depend on the order of
/// adding, so equal gains stay equal.
const BIT: f64 = (1 << 24) as f64;

/// `n log2 n` for every count up to the number of examples.
pub struct Information(Vec<i64>);

impl Information {
    pub fn up_to(examples: usize) -> Self {
        Self((0..=examples).map(|n| (n as f64 * (n.max(1) as f64).log2() * BIT).round() as i64).collect())
    }

    /// The entropy of these class counts in bits, times the number of examples.
    pub fn bits(&self, counts: &[u32]) -> f64 {
        let total: u32 = counts.iter().sum();
        (self.0[total as usize] - counts.iter().map(|&count| self.0[count as usize]).sum::<i64>()) as f64 / BIT
    }
}

/// One example in one column.
#[derive(Clone, Copy, Default)]
struct Entry {
    value: f32,
    /// The example's number in this table, above the 8 bits of its class.
    tag: u32,
}

impl Entry {
    fn example(self) -> usize {
        (self.tag >> 8) as usize
    }

    fn class(self) -> usize {
        (self.tag & 0xff) as usize
    }
}

/// A test: whether a column's value is at most a threshold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Split {
    pub column: usize,
    pub threshold: f32,
    pub ratio: f64,
}

/// Some examples, as one sorted column for each feature.
pub struct Table {
    /// The examples of each class.
    pub counts: Vec<u32>,
    len: usize,
    entries: Vec<Entry>,
}

/// Some of a table's examples.
pub struct Part {
    /// The examples of each class.
    pub counts: Vec<u32>,
    /// For each example of the table, its tag in a table of this part, or [`Part::OUTSIDE`].
    tags: Vec<u32>,
}

impl Part {
    const OUTSIDE: u32 = u32::MAX;
}

impl Table {
    /// The most examples, since a tag has 24 bits for an example's number.
    pub const CAPACITY: usize = 1 << 24;

    pub fn new(examples: &Examples) -> Self {
        let len = examples.classes.len();
        let mut entries = vec![Entry::default(); examples.features.len()];
        entries.par_chunks_mut(len).enumerate().for_each(|(feature, column)| {
            for (example, (entry, &class)) in column.iter_mut().zip(&examples.classes).enumerate() {
                let value = examples.features[(example, feature)];
                *entry = Entry { value, tag: (example as u32) << 8 | u32::from(class) };
            }
            column.sort_unstable_by(|a, b| a.value.total_cmp(&b.value));
        });
        Self { counts: examples.by_class().iter().map(|members| members.len() as u32).collect(), len, entries }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    fn column(&self, column: usize) -> &[Entry] {
        &self.entries[column * self.len..][..self.len]
    }

    /// The number of different tests.
    pub fn possible_tests(&self) -> usize {
        let steps = |column: &[Entry]| column.windows(2).filter(|pair| pair[0].value < pair[1].value).count();
        self.entries.chunks_exact(self.len).map(steps).sum()
    }

    /// The examples that pass `split`, and those that fail it.
    pub fn sides(&self, split: Split) -> [Part; 2] {
        let column = self.column(split.column);
        let (low, high) = column.split_at(column.partition_point(|entry| entry.value <= split.threshold));
        [self.part(low), self.part(high)]
    }

    /// At most `size` examples, drawn at random.
    pub fn sample(&self, size: usize, seed: u64) -> Part {
        let mut members = self.column(0).to_vec();
        members.sort_unstable_by_key(|entry| entry.tag);
        fastrand::Rng::with_seed(seed).shuffle(&mut members);
        self.part(&members[..size.min(self.len)])
    }

    fn part(&self, members: &[Entry]) -> Part {
        let mut part = Part { counts: vec![0; self.counts.len()], tags: vec![Part::OUTSIDE; self.len] };
        for (number, member) in (0u32..).zip(members) {
            part.counts[member.class()] += 1;
            part.tags[member.example()] = number << 8 | member.class() as u32;
        }
        part
    }

    /// A table of `part` alone.
    pub fn select(&self, part: &Part) -> Self {
        self.select_columns(part, 0..self.entries.len() / self.len)
    }

    /// A table of `part` alone, with only those columns.
    pub fn select_columns(&self, part: &Part, columns: impl ExactSizeIterator<Item = usize>) -> Self {
        let len = part.counts.iter().sum::<u32>() as usize;
        // Branchless filtering: every entry is written, and the position advances only for members. That needs one
        // spare entry.
        let mut entries = vec![Entry::default(); len * columns.len() + 1];
        let mut kept = 0;
        for column in columns {
            for entry in self.column(column) {
                let tag = part.tags[entry.example()];
                entries[kept] = Entry { value: entry.value, tag };
                kept += usize::from(tag != Part::OUTSIDE);
            }
        }
        entries.pop();
        Self { counts: part.counts.clone(), len, entries }
    }

    /// The best test of each column that has one, best first.
    pub fn splits(&self, information: &Information) -> Vec<Split> {
        let mut splits: Vec<Split> = self.scan(information, false);
        splits.sort_by(|a, b| b.ratio.total_cmp(&a.ratio));
        splits
    }

    /// The best test of all. A tie goes to the first column and the lowest threshold.
    pub fn best_split(&self, information: &Information) -> Option<Split> {
        self.scan(information, true).pop()
    }

    /// Each column's best test. With `rising`, only those that beat all before them.
    fn scan(&self, information: &Information, rising: bool) -> Vec<Split> {
        let mut scan = Scan::new(self, information);
        let mut splits: Vec<Split> = Vec::new();
        for least in [(self.len / LEAST_SIDE).max(1), 1] {
            for (column, entries) in self.entries.chunks_exact(self.len).enumerate() {
                let to_beat = splits.last().filter(|_| rising).map_or(-1.0, |split| split.ratio);
                if to_beat >= 1.0 {
                    break;
                }
                splits.extend(scan.best(entries, least, to_beat).map(|(threshold, ratio)| Split {
                    column,
                    threshold,
                    ratio,
                }));
            }
            if !splits.is_empty() {
                break;
            }
        }
        splits
    }
}

/// Finds a column's best threshold in one sweep.
///
/// The information gain is H(side) - H(side | class), where H(side) is the split information. The conditional entropy,
/// called the loss here, is a sum over the classes, and each example that the threshold passes changes only its own
/// class's term.
struct Scan {
    /// Class by class, what passing its first, second, ... example adds to the loss.
    steps: Vec<i64>,
    /// Where each class starts in `steps`.
    starts: Vec<u32>,
    next: [u32; 256],
    /// The split information after each example.
    splits: Vec<f64>,
}

impl Scan {
    fn new(table: &Table, Information(information): &Information) -> Self {
        let split = |low: usize, all: usize| information[all] - information[low] - information[all - low];
        let (mut steps, mut starts) = (Vec::with_capacity(table.len), Vec::with_capacity(table.counts.len()));
        for &count in &table.counts {
            starts.push(steps.len() as u32);
            steps.extend((0..count as usize).map(|low| split(low + 1, count as usize) - split(low, count as usize)));
        }
        Self { steps, starts, next: [0; 256], splits: (1..table.len).map(|low| split(low, table.len) as f64).collect() }
    }

    /// The threshold with the best gain ratio above `to_beat` that leaves `least` examples on each side.
    fn best(&mut self, entries: &[Entry], least: usize, to_beat: f64) -> Option<(f32, f64)> {
        /// Ratios closer than this differ only by rounding.
        const TIE: f64 = 1e-6;
        self.next[..self.starts.len()].copy_from_slice(&self.starts);
        let (mut loss, mut best, mut share_to_beat) = (0, None, 1.0 - to_beat - TIE);
        for (at, (entry, &split)) in entries[..entries.len() - least].iter().zip(&self.splits).enumerate() {
            let next = &mut self.next[entry.class()];
            loss += self.steps[*next as usize];
            *next += 1;
            if (loss as f64) < share_to_beat * split && at + 1 >= least && entry.value < entries[at + 1].value {
                let share = loss as f64 / split;
                (best, share_to_beat) = (Some((at, 1.0 - share)), share - TIE);
            }
        }
        best.map(|(at, ratio)| {
            let (low, high) = (entries[at].value, entries[at + 1].value);
            let middle = low.midpoint(high);
            (if middle < high { middle } else { low }, ratio)
        })
    }
}
