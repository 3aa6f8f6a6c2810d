//! Class names match however a file spells or encodes them.

use texseg::labels::{ClassRaster, LabelOptions, LabelSource, Labels};

use super::desk::*;

#[test]
fn white_space_and_unicode_forms_do_not_split_a_class() {
    let desk = Desk::new();
    let names = ["vieille for\u{ea}t", "Vieille\u{a0}fore\u{302}t", "vieille \t FORÊT\u{200b}", "\u{fb01}eld", "field"];
    let rows: String = names.iter().enumerate().map(|(x, name)| format!("{x},0,{name}\n")).collect();
    let labels = desk.open(&desk.write("a.csv", format!("x,y,cover\n{rows}")), &plain(1, 5), None).unwrap();
    assert_eq!(codes(&labels, 0, &plain(1, 5)).row(0).to_vec(), [2, 2, 2, 1, 1]);
}

#[test]
fn codes_take_their_names_from_the_style_alone() {
    let desk = Desk::new();
    let path = desk.write("a.csv", "x,y,code,class\n0,0,3,oak\n1,0,3,oak\n2,0,7,ash\n3,0,9,bog\n");
    let classes = |unlabelled: Option<&str>| {
        let unlabelled = unlabelled.map(|text| text.parse().unwrap());
        let options = LabelOptions { field: Some("code".into()), unlabelled, ..LabelOptions::default() };
        let sources = vec![LabelSource::open(&path, None).unwrap()];
        listed(&Labels::new(&desk.engine, sources, &[&plain(1, 4)], &options).unwrap())
    };
    assert_eq!(classes(None), ["3 3", "7 7", "9 9"]);
    let style = r#"<qgis><renderer-v2 type="categorizedSymbol" attr="code"><categories>
        <category value="3" label="pine" symbol="0"/><category value="9" label="9" symbol="0"/></categories><symbols>
        <symbol name="0"><layer><prop k="color" v="1,2,3,255"/></layer></symbol></symbols></renderer-v2></qgis>"#;
    desk.write("a.qml", style);
    assert_eq!(classes(None), ["3 pine", "7 7", "9 9"]);
    assert_eq!(classes(Some("Pine")), ["7 7", "9 9"]);
}

#[test]
fn a_table_is_read_in_the_code_page_that_gdal_finds() {
    let desk = Desk::new();
    let script = r#"
import geopandas, os, shapely
for page, driver, names in [("cp1253", 0xCB, "αγρός δάσος"), ("gbk", 0x4D, "林地 草地"), ("cp852", 0x64, "łąka żyto"),
                            ("cp1251", 0, "лес луг")]:
    layer = geopandas.GeoDataFrame({"c": ["A" * 8, "B" * 8]}, geometry=[shapely.Point(x, 0) for x in (0, 1)])
    layer.to_file(f"{page}.shp")
    os.remove(f"{page}.cpg")
    table = bytearray(open(f"{page}.dbf", "rb").read())
    table[29] = driver
    for mark, name in zip((b"A", b"B"), names.split()):
        table = table.replace(mark * 8, name.encode(page).ljust(8))
    open(f"{page}.dbf", "wb").write(table)
geopandas.GeoDataFrame({"Value": [7, 3], "Count": [1, 1], "Cover": ["bog", "forêt"]}, geometry=layer.geometry).to_file("t.shp")
os.rename("t.dbf", "map.png.vat.dbf")
"#;
    let Some(_) = desk.python(script, &[]) else { return };
    let names = |page: &str| listed(&desk.open(&desk.path(&format!("{page}.shp")), &plain(1, 2), None).unwrap());
    assert_eq!(names("cp1253"), ["1 αγρός", "2 δάσος"]);
    assert_eq!(names("gbk"), ["1 林地", "2 草地"]);
    assert_eq!(names("cp852"), ["1 łąka", "2 żyto"]);
    assert_eq!(desk.warnings.take(), "");
    // With no code page stated, the names are misspelt but stay apart.
    assert_eq!(names("cp1251").len(), 2);
    assert!(desk.warnings.take().contains(".cpg"));

    let map = ClassRaster::open(&desk.png("map.png", &[[3], [7]])).unwrap();
    assert_eq!(map.legend.names, [(3, "forêt".into()), (7, "bog".into())].into());
}
