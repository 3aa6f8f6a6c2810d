//! The attribute table of a shapefile. Deleted rows keep their place, so that rows and shapes stay in step.

use super::bytes::Bytes;
use super::code_page::CodePage;
use super::{Fault, Layer, Value};

const HEADER: usize = 32;
const END_OF_FIELDS: u8 = 0x0D;
const DELETED: u8 = b'*';

struct Column {
    kind: u8,
    width: usize,
    decimals: u8,
}

/// Adds the table's fields to `layer`, and returns its rows, with `None` for a deleted one.
/// `code_page` is the text of the `.cpg` file.
pub(super) fn read(table: &[u8], code_page: Option<&str>, layer: &mut Layer) -> Result<Vec<Option<Vec<Value>>>, Fault> {
    let mut bytes = Bytes::new(table);
    let header = bytes.take(1, HEADER)?;
    let rows = Bytes::new(&header[4..]).count()?;
    let [start, width] = [8, 10].map(|at| usize::from(u16::from_le_bytes([header[at], header[at + 1]])));
    let (code_page, mut garbled) = (CodePage::declared(code_page, header[29]), false);
    let mut decode = |bytes: &[u8]| {
        let text = code_page.decode(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes).trim_ascii_end());
        garbled |= text.is_err();
        text.unwrap_or_else(|guessed| guessed)
    };
    let mut columns = Vec::new();
    let descriptors = bytes.take(1, start.saturating_sub(HEADER))?.chunks_exact(HEADER);
    for descriptor in descriptors.take_while(|descriptor| descriptor[0] != END_OF_FIELDS) {
        let column = Column { kind: descriptor[11], width: descriptor[16].into(), decimals: descriptor[17] };
        layer.add_field(&decode(&descriptor[..11]), Some(column.declared()))?;
        columns.push(column);
    }
    if columns.iter().map(|column| column.width.max(1)).sum::<usize>() >= width {
        return Err("its .dbf is damaged: the fields are wider than a row".into());
    }
    let values = |row: &[u8]| {
        let mut cells = Bytes::new(&row[1..]);
        let values = columns.iter().map(|column| Ok(column.value(decode(cells.take(1, column.width)?))));
        (row[0] != DELETED).then(|| values.collect::<Result<_, Fault>>()).transpose()
    };
    let rows = bytes.take(rows, width)?.chunks_exact(width).map(values).collect();
    if garbled {
        let warning = "its text is in an unknown encoding, and is read as Windows-1252. If names look wrong, put the \
                       encoding's name in a .cpg file";
        layer.warnings.push(warning.into());
    }
    rows
}

impl Column {
    fn declared(&self) -> &'static str {
        match self.kind {
            b'N' if self.decimals == 0 => "INTEGER",
            b'N' | b'F' => "REAL",
            b'L' => "BOOLEAN",
            b'D' => "DATE",
            _ => "TEXT",
        }
    }

    fn value(&self, text: String) -> Value {
        let cell = text.trim();
        match self.kind {
            _ if cell.is_empty() => Value::Null,
            b'N' | b'F' => cell.parse().map(Value::Integer).or(cell.parse().map(Value::Real)).unwrap_or_default(),
            b'L' if cell == "?" => Value::Null,
            b'L' => Value::Boolean(cell.starts_with(['T', 't', 'Y', 'y'])),
            b'D' => match cell.parse::<u32>() {
                Ok(day @ 1..) => Value::Text(format!("{:04}-{:02}-{:02}", day / 10_000, day / 100 % 100, day % 100)),
                _ => Value::Null,
            },
            _ => Value::Text(text),
        }
    }
}
