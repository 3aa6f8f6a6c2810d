//! Closed rings of pixel corners, stored compactly, since a polygon may have to keep millions of holes until it ends.

/// The column and line of a pixel corner.
pub type Vertex = [u32; 2];

/// A ring in delta encoding: each step is two zigzag varints, which usually take two bytes in all.
pub struct Ring {
    steps: Box<[u8]>,
    /// Its vertices, with the first counted again at the end.
    len: usize,
}

impl Ring {
    /// From vertices that do not repeat the first.
    pub fn new(vertices: &[Vertex]) -> Self {
        let (mut steps, mut last) = (Vec::with_capacity(2 * vertices.len() + 16), [0; 2]);
        for &vertex in vertices.iter().chain(vertices.first()) {
            for axis in 0..2 {
                let step = vertex[axis].wrapping_sub(last[axis]) as i32;
                let mut zigzag = (step << 1 ^ step >> 31) as u32;
                while zigzag >= 0x80 {
                    steps.push(zigzag as u8 | 0x80);
                    zigzag >>= 7;
                }
                steps.push(zigzag as u8);
            }
            last = vertex;
        }
        Self { steps: steps.into(), len: vertices.len() + 1 }
    }

    /// The memory that it takes in a list that may be about to double.
    pub fn bytes(&self) -> usize {
        self.steps.len().next_multiple_of(16) + 3 * size_of::<Self>()
    }

    /// Its vertices, ending with the first.
    pub fn vertices(&self) -> impl ExactSizeIterator<Item = Vertex> {
        let (mut bytes, mut vertex) = (self.steps.iter(), [0u32; 2]);
        (0..self.len).map(move |_| {
            for coordinate in &mut vertex {
                let (mut zigzag, mut shift) = (0, 0);
                for &byte in bytes.by_ref() {
                    zigzag |= u32::from(byte & 0x7f) << shift;
                    shift += 7;
                    if byte < 0x80 {
                        break;
                    }
                }
                *coordinate = coordinate.wrapping_add(zigzag >> 1 ^ (zigzag & 1).wrapping_neg());
            }
            vertex
        })
    }
}

/// The area inside some vertices by the shoelace formula, in pixels. It is positive if they run anticlockwise on a
/// screen, where `y` points down.
pub fn signed_area(vertices: &[Vertex]) -> f64 {
    let edges = vertices.iter().zip(vertices[1..].iter().chain(vertices.first()));
    let doubled = edges.map(|(from, to)| i64::from(from[0] + to[0]) * (i64::from(from[1]) - i64::from(to[1])));
    doubled.fold(0, i64::wrapping_add) as f64 / 2.0
}
