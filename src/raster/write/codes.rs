//! How class indices become the users' codes.

use crate::class::{Class, NO_CLASS};
use crate::raster::source::SampleType;

/// The values of a class map.
#[derive(Clone, Debug)]
pub struct CodeTable {
    /// The smallest type that holds every code and a nodata value.
    pub sample_type: SampleType,
    /// The value of every index. Those that are no class have nodata.
    pub values: [i64; 256],
    classes: u8,
}

impl CodeTable {
    /// For a list of classes.
    pub fn of(list: &[Class]) -> Self {
        let fit = |least: i64, most: i64| list.iter().all(|class| (least..=most).contains(&class.code));
        // Nodata is the unused value nearest the end of the type's range. GDAL reads nodata as a double, which cannot
        // hold the end of a 64-bit range exactly, so that type takes the end of the 32-bit range.
        let (sample_type, end, step) = match () {
            () if fit(0, u8::MAX.into()) => (SampleType::U8, u8::MAX.into(), -1),
            () if fit(0, u16::MAX.into()) => (SampleType::U16, u16::MAX.into(), -1),
            () if fit(i16::MIN.into(), i16::MAX.into()) => (SampleType::I16, i16::MIN.into(), 1),
            () if fit(i32::MIN.into(), i32::MAX.into()) => (SampleType::I32, i32::MIN.into(), 1),
            () if fit(0, u32::MAX.into()) => (SampleType::U32, u32::MAX.into(), -1),
            () => (SampleType::I64, i32::MIN.into(), 1),
        };
        let mut nodata: i64 = end;
        while list.iter().any(|class| class.code == nodata) {
            nodata += step;
        }
        let values = std::array::from_fn(|index| list.get(index).map_or(nodata, |class| class.code));
        Self { sample_type, values, classes: list.len() as u8 }
    }

    /// The values of some class indices, for a map whose sample type is one byte.
    pub fn bytes(&self, indices: &[u8]) -> Vec<u8> {
        // Codes usually count up from the first, so adding an offset maps most of them. Each other code takes one more
        // SIMD pass, which is still faster than a table look-up for each pixel.
        let (count, first, nodata) = (self.classes, self.values[0] as u8, self.values[usize::from(NO_CLASS)] as u8);
        let mut bytes: Vec<u8> =
            indices.iter().map(|&index| if index < count { index.wrapping_add(first) } else { nodata }).collect();
        for (index, code) in (0..count).zip(self.values.map(|code| code as u8)) {
            if code != index.wrapping_add(first) {
                bytes.iter_mut().zip(indices).for_each(|(to, &found)| *to = if found == index { code } else { *to });
            }
        }
        bytes
    }
}
