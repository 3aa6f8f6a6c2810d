//! Names and colours, in the forms that GDAL and QGIS read.

use html_escape::encode_text;

use super::cog::Value;
use crate::class::{Class, xml_safe};

/// The value of `GDAL_METADATA` for a raster of this many `bands`, from each item's attributes and text.
pub fn metadata<'a>(bands: usize, items: impl Iterator<Item = (String, &'a str)>) -> Value {
    // Without this item, GDAL's COG validator expects all of one band's tiles before those of the next.
    let layout = (bands > 1).then(|| (r#"name="INTERLEAVE" domain="IMAGE_STRUCTURE""#.to_owned(), "TILE"));
    // GDAL unescapes these values twice.
    let item = |(attributes, text)| format!("  <Item {attributes}>{}</Item>\n", encode_text(&escape(text)));
    let items: String = items.chain(layout).map(item).collect();
    Value::text(&format!("<GDALMetadata>\n{items}</GDALMetadata>\n"))
}

/// The value of `COLOUR_MAP` for samples that have this many `values`.
pub fn colour_map(classes: &[Class], values: usize) -> Value {
    let mut map = vec![0; 3 * values];
    for class in classes {
        for (channel, &level) in class.colour.iter().enumerate() {
            map[channel * values + class.code as usize] = u16::from(level) * 257;
        }
    }
    Value::shorts(map)
}

/// An `.aux.xml`, the only place where GDAL looks for the class names of a TIFF. Its category names are a list
/// indexed by code, so they suit only small codes. Its attribute table can hold any code.
pub fn aux_xml(classes: &[Class]) -> String {
    let mut xml = String::from("<PAMDataset>\n  <PAMRasterBand band=\"1\">\n");
    let codes: Option<Vec<u16>> = classes.iter().map(|class| u16::try_from(class.code).ok()).collect();
    if let Some(last) = codes.and_then(|codes| codes.into_iter().max()) {
        let mut names = vec![String::new(); usize::from(last) + 1];
        classes.iter().for_each(|class| names[class.code as usize] = escape(&class.name));
        let names: String = names.iter().map(|name| format!("      <Category>{name}</Category>\n")).collect();
        xml += &format!("    <CategoryNames>\n{names}    </CategoryNames>\n");
    }
    xml += "    <GDALRasterAttributeTable tableType=\"thematic\">\n";
    // GDAL's numbers for a column's type (integer, real, text) and for its use.
    let real = u8::from(classes.iter().any(|class| i32::try_from(class.code).is_err()));
    let columns = [("Value", real, 5), ("Class", 2, 2), ("Red", 0, 6), ("Green", 0, 7), ("Blue", 0, 8)];
    for (index, (name, kind, usage)) in columns.into_iter().enumerate() {
        xml += &format!(
            "      <FieldDefn index=\"{index}\"><Name>{name}</Name><Type>{kind}</Type><Usage>{usage}</Usage></FieldDefn>\n"
        );
    }
    for (index, Class { code, name, colour: [red, green, blue] }) in classes.iter().enumerate() {
        let name = escape(name);
        xml += &format!(
            "      <Row index=\"{index}\"><F>{code}</F><F>{name}</F><F>{red}</F><F>{green}</F><F>{blue}</F></Row>\n"
        );
    }
    xml + "    </GDALRasterAttributeTable>\n  </PAMRasterBand>\n</PAMDataset>\n"
}

fn escape(text: &str) -> String {
    encode_text(&xml_safe(text)).into_owned()
}
