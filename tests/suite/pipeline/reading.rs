//! The flags that say how images are read, and the cost of reading awkward ones.

use std::sync::Mutex;

use ndarray::{Array3, Axis, s};
use texseg::raster::{Info, Pixels, Source};
use texseg::segment::{Outputs, Segmentation};
use texseg::{Output, Rect};

use super::scene::*;

const QUICK: &str = "--preset classic --window 8 --quantize training --classifier bayes";

#[test]
fn a_collar_gets_no_class_but_has_features() {
    let (desk, mut image) = (Desk::trained(QUICK), paint(&squares(200, 300), 1).mapv(|value| value.max(1)));
    image.slice_mut(s![.., ..20, ..]).fill(0);
    desk.put("collar.tif", &image, &utm(0.5));
    let unclassified = |flags: &str| {
        desk.run(&format!("segment collar.tif --model model.json -o map.tif --overwrite {flags}"))["unclassified"]
            .clone()
    };
    assert_eq!((unclassified(""), unclassified("--nodata none")), (6000.into(), 0.into()));
    desk.run("features collar.tif --set energy -o features.tif");
    assert_eq!(desk.open("features.tif").read(Rect::of_size(10, 10)).unwrap().valid, None);
}

#[test]
fn a_stack_gives_the_map_of_its_bands_in_one_file() {
    let (desk, classes) = (Desk::new(), squares(200, 300));
    let bands = [1, 2, 3].map(|seed| paint(&classes, seed));
    desk.put(
        "whole.tif",
        &ndarray::concatenate(Axis(0), &bands.each_ref().map(|band| band.view())).unwrap(),
        &utm(0.5),
    );
    (1..).zip(&bands).for_each(|(number, band)| desk.put(&format!("B{number}.tif"), band, &utm(0.5)));
    desk.run(&format!("train B1.tif B2.tif B3.tif --stack --labels labels.tif {QUICK} -o stack.json"));
    desk.run("segment B1.tif B2.tif B3.tif --stack --model stack.json -o stacked.tif");
    desk.run("segment whole.tif --model stack.json -o map.tif");
    assert!(desk.values("stacked.tif") == desk.values("map.tif"));
    desk.refuses("segment B1.tif B2.tif B3.tif --model stack.json -o out.tif", 1, &["--stack"]);
    desk.refuses("segment B1.tif B2.tif --stack --model stack.json -o out.tif", 1, &["B1.tif"]);

    for name in ["B4.tif", "B3_2031.tif"] {
        desk.put(name, &bands[2], &utm(0.5));
    }
    desk.refuses("segment B1.tif B2.tif B4.tif --stack --model stack.json -o out.tif", 1, &["B4", "B3"]);
    for files in ["B3.tif B1.tif B2.tif", "B1.tif B2.tif B3_2031.tif", "B1.tif B2.tif B4.tif --as-is"] {
        desk.run(&format!("segment {files} --stack --model stack.json -o stacked.tif --overwrite"));
        assert!(desk.values("stacked.tif") == desk.values("map.tif"), "{files}");
    }
}

#[test]
fn a_class_that_lies_only_on_nodata_is_left_out() {
    let (desk, classes) = (Desk::new(), squares(200, 300));
    let mut image = paint(&classes, 1).mapv(|value| value.max(1));
    image.zip_mut_with(&classes, |value, &class| *value = if class == 1 { 0 } else { *value });
    desk.put("gap.tif", &image, &utm(0.5));
    desk.run(&format!("train gap.tif --nodata 0 --labels labels.tif {QUICK} -o gap.json"));
    let model = texseg::Model::load(desk.path("gap.json")).unwrap();
    assert!(model.classes().iter().map(|class| class.code).eq([1, 3]));
}

#[test]
fn the_largest_image_says_how_much_memory_it_needs() {
    let desk = Desk::trained(QUICK);
    let xml = r#"<VRTDataset rasterXSize="1048576" rasterYSize="1048576"><VRTRasterBand/></VRTDataset>"#;
    std::fs::write(desk.path("huge.vrt"), xml).unwrap();
    desk.refuses("segment huge.vrt --model model.json -o out.tif", 1, &["huge.vrt", "needs --memory"]);
}

/// Two wide pictures side by side, with no valid pixel. It records the first row of each window that is read.
struct SideBySide(Info, Mutex<Vec<isize>>);

impl Source for SideBySide {
    fn info(&self) -> &Info {
        &self.0
    }

    fn read(&self, rect: Rect) -> texseg::Result<Pixels> {
        self.1.lock().unwrap().extend((rect.height > 200).then_some(rect.top));
        source(&Array3::<u8>::zeros((1, 1, 1))).read(Rect { top: 1, ..rect })
    }
}

#[test]
fn wide_pictures_side_by_side_are_read_once_from_the_top() {
    let (desk, classes, engine) = (Desk::new(), squares(200, 300), engine(1, 512));
    let image = paint(&classes, 1);
    let model = learn(&image, &classes, QUICK);
    let info = Info { height: 2200, width: 20_000, block: (16, 10_000), ..source(&image).info().clone() };
    let pictures = SideBySide(info, Mutex::default());
    let job = Segmentation::new(&engine, &model, &pictures, Default::default()).unwrap();
    pictures.1.lock().unwrap().clear();
    let outputs = Outputs::classes(Output::claim(desk.path("out.tif"), false, &[]).unwrap());
    job.to_files(outputs, &Default::default()).unwrap();
    let tops = pictures.1.lock().unwrap();
    assert!(tops.is_sorted() && tops.first() < tops.last(), "{tops:?}");
}
