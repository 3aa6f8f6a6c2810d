//! The text encoding of a shapefile's attribute table, found as GDAL finds it.

use encoding_rs::{Encoding, UTF_8, WINDOWS_1252};
use oem_cp::code_table::DECODING_TABLE_CP_MAP;
use oem_cp::code_table_type::TableType;

/// Each code page, with the values of the `.dbf` header's language driver byte that mean it.
#[rustfmt::skip]
const LANGUAGE_DRIVERS: &[(u16, &[u8])] = &[
    (437, &[1, 11, 13, 15, 17, 21, 24, 25, 27]), (850, &[2, 10, 14, 16, 18, 20, 22, 26, 29, 37, 55]),
    (852, &[31, 34, 35, 64, 100, 135]), (737, &[106, 134]), (857, &[107, 136]), (860, &[36]), (861, &[103]),
    (863, &[28, 108]), (865, &[8, 23, 102]), (866, &[38, 101]), (874, &[80, 124]), (932, &[19, 123]), (936, &[77, 122]),
    (949, &[78, 121]), (950, &[79, 120]), (1250, &[200]), (1251, &[201]), (1252, &[3, 87, 88, 89]), (1253, &[203]),
    (1254, &[202]), (1255, &[125]), (1256, &[126]), (1257, &[204]), (10000, &[4]), (10007, &[150]),
];

#[derive(Clone, Copy)]
pub(super) enum CodePage {
    Standard(&'static Encoding),
    /// One of the MS-DOS code pages that `encoding_rs` lacks.
    Dos(&'static TableType),
}

impl CodePage {
    pub const UTF_8: Self = Self::Standard(UTF_8);

    /// The one that the text of the `.cpg` file names, or else the language driver byte, or else UTF-8.
    pub fn declared(cpg: Option<&str>, language_driver: u8) -> Self {
        let by_driver = || Self::numbered(LANGUAGE_DRIVERS.iter().find(|(_, ids)| ids.contains(&language_driver))?.0);
        cpg.and_then(Self::named).or_else(by_driver).unwrap_or(Self::UTF_8)
    }

    /// From a name such as `UTF-8`, `1252`, `ANSI 1252`, `CP850` or `88591`.
    fn named(name: &str) -> Option<Self> {
        let name = name.trim_matches(|c: char| !c.is_ascii_alphanumeric());
        let labelled = |label: &str| Encoding::for_label_no_replacement(label.as_bytes()).map(Self::Standard);
        let number = name.trim_start_matches(|c: char| !c.is_ascii_digit());
        labelled(name).or_else(|| match number.strip_prefix("8859") {
            Some(part) => labelled(&format!("iso-8859-{}", part.trim_start_matches(['-', '_']))),
            None => Self::numbered(number.parse().ok()?),
        })
    }

    fn numbered(number: u16) -> Option<Self> {
        let standard = codepage::to_encoding_no_replacement(number).map(Self::Standard);
        standard.or_else(|| DECODING_TABLE_CP_MAP.get(&number).map(Self::Dos))
    }

    /// The text of a cell. If its bytes are not in this code page, the error holds them as Windows-1252, in which no two
    /// bytes are one character. So such a name may be misspelt, but it never merges with another.
    pub fn decode(self, bytes: &[u8]) -> Result<String, String> {
        let strict = |bytes: &[u8]| match self {
            Self::Standard(encoding) => {
                encoding.decode_without_bom_handling_and_without_replacement(bytes).map(String::from)
            }
            Self::Dos(table) => table.decode_string_checked(bytes),
        };
        // A field of fixed width may cut the last character of UTF-8 in two.
        let cut_short = || {
            let error = str::from_utf8(bytes).err().filter(|error| error.error_len().is_none())?;
            strict(&bytes[..error.valid_up_to()]).filter(|start| !start.is_ascii())
        };
        strict(bytes).or_else(cut_short).ok_or_else(|| WINDOWS_1252.decode_without_bom_handling(bytes).0.into_owned())
    }
}
