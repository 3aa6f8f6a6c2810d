//! The Huffman codes and the bit stream of Deflate (RFC 1951), for the encoders in `runs` and `float_runs`.

pub const MIN_MATCH: usize = 3;
pub const MAX_MATCH: usize = 258;
pub const END_OF_BLOCK: usize = 256;
/// The number of literal and length symbols.
pub const SYMBOLS: usize = 286;
/// The longest code that [`code_lengths`] gives. Four of them can be written at once.
pub const LONGEST: u32 = 12;

/// A code and its length in bits. The bit that is written first is the lowest.
#[derive(Clone, Copy)]
pub struct Code(pub u64, pub u32);

impl Code {
    pub const EMPTY: Self = Self(0, 0);

    #[inline(always)]
    pub const fn then(self, next: Self) -> Self {
        Self(self.0 | next.0 << self.1, self.1 + next.1)
    }

    /// Huffman codes are stored from their top bit down.
    pub const fn huffman(value: usize, bits: u32) -> Self {
        Self((value as u64).reverse_bits() >> (64 - bits), bits)
    }
}

/// The symbol of a match's length, and its extra bits.
pub const fn length_symbol(len: usize) -> (usize, Code) {
    if len == MAX_MATCH {
        return (SYMBOLS - 1, Code::EMPTY);
    }
    let excess = len - MIN_MATCH;
    let extra = (excess | 4).ilog2() - 2;
    (257 + 4 * extra as usize + (excess >> extra), Code(excess as u64 & ((1 << extra) - 1), extra))
}

/// The same for a distance that is a power of two. That is the largest distance of its symbol, so all extra bits are 1.
pub fn distance_symbol(distance: usize) -> (usize, Code) {
    let extra = distance.ilog2().saturating_sub(2);
    ((2 * distance.ilog2()).saturating_sub(1) as usize, Code((1 << extra) - 1, extra))
}

/// The lengths of a complete code that suits these counts, and has a word for every symbol.
///
/// They start as Shannon's, which leave some of the code space unused. That goes to the symbols that gain most from it.
pub fn code_lengths(counts: [u32; SYMBOLS]) -> [u32; SYMBOLS] {
    let least = (counts.iter().sum::<u32>() >> (LONGEST - 1)) + 1;
    let counts = counts.map(|count| count.max(least));
    let total: u32 = counts.iter().sum();
    let mut lengths = counts.map(|count| total.div_ceil(count).next_power_of_two().ilog2());
    let space = |length: u32| 1_u32 << (LONGEST - length);
    let mut unused = space(0) - lengths.map(space).iter().sum::<u32>();
    let mut order: [usize; SYMBOLS] = std::array::from_fn(|symbol| symbol);
    while unused > 0 {
        order.sort_by_key(|&symbol| u64::from(counts[symbol]) << lengths[symbol]);
        for &symbol in order.iter().rev() {
            if let Some(left) = unused.checked_sub(space(lengths[symbol])) {
                (unused, lengths[symbol]) = (left, lengths[symbol] - 1);
            }
        }
    }
    lengths
}

/// The canonical code with these lengths.
pub fn canonical(lengths: [u32; SYMBOLS]) -> [Code; SYMBOLS] {
    let (mut codes, mut next) = ([Code::EMPTY; SYMBOLS], 0);
    for length in 1..=LONGEST {
        next *= 2;
        for (code, _) in codes.iter_mut().zip(lengths).filter(|(_, own)| *own == length) {
            (*code, next) = (Code::huffman(next, length), next + 1);
        }
    }
    codes
}

/// Packs codes into a zlib stream, in a buffer that does not grow.
pub struct BitWriter {
    bytes: Vec<u8>,
    /// How many bytes are complete.
    len: usize,
    /// The `count` bits that do not yet fill a byte.
    pending: u64,
    count: u32,
}

impl BitWriter {
    /// Starts with the zlib header.
    #[inline(always)]
    pub fn new(capacity: usize) -> Self {
        Self { bytes: vec![0; capacity], len: 0, pending: 0x0178, count: 16 }
    }

    /// Takes up to 48 bits. `None` when the buffer is full.
    #[inline(always)]
    pub fn push(&mut self, Code(bits, count): Code) -> Option<()> {
        (self.pending, self.count) = (self.pending | bits << self.count, self.count + count);
        *self.bytes.get_mut(self.len..)?.first_chunk_mut()? = self.pending.to_le_bytes();
        let whole = self.count / 8;
        (self.len, self.pending, self.count) = (self.len + whole as usize, self.pending >> (8 * whole), self.count % 8);
        Some(())
    }

    /// The stream, with the checksum of the `plain` bytes that it stands for.
    #[inline(always)]
    pub fn finish(mut self, plain: &[u8]) -> Vec<u8> {
        self.bytes.truncate(self.len + usize::from(self.count > 0));
        self.bytes.extend(libdeflater::adler32(plain).to_be_bytes());
        self.bytes
    }
}
