//! Arrays, crops and averages.

use ndarray::{Array2, Array3, array, s};
use texseg::Rect;
use texseg::raster::{ArraySource, Averaged, Cropped, SampleType, Source};

use super::files::*;

#[test]
fn arrays_of_any_strides_are_read_in_standard_layout() {
    let values = noise((90, 70, 3), 5).mapv(i16::from);
    let view = values.slice(s![..;-1, ..;2, ..]).permuted_axes([2, 0, 1]);
    let source = ArraySource::new("array", view).unwrap();
    assert_eq!(source.info().sample_type, SampleType::I16);
    windows(90, 35, 20).for_each(|rect| assert_eq!(window(&source, rect), expected(&view.to_owned(), rect)));
}

#[test]
fn masks_nodata_and_non_finite_values_are_invalid() {
    let values = array![[[1.0, f32::NAN, 1.0, -9.9, -9.9, 1.0]], [[1.0, 1.0, f32::INFINITY, -9.9, 1.0, 1.0]]];
    let source = ArraySource::new("array", values).unwrap().with_nodata(Some(-9.9));
    let source = source.with_valid(array![[255, 1, 1, 1, 1, 0]]).unwrap();
    assert_eq!(source.read(source.info().rect()).unwrap().valid, Some(array![[1, 0, 0, 0, 0, 0]]));
    assert!(refusal(source.with_valid(Array2::ones((2, 2)))).contains("its mask is 2 x 2"));
}

#[test]
fn a_crop_is_as_if_the_file_were_cut() {
    let values = noise((1, 100, 100), 6);
    let source = ArraySource::new("array", values.view()).unwrap().with_georef(placed(0.0, 0.0));
    let crop = Cropped::new(&source, Rect::new(10, 60, 50, 70)).unwrap();
    assert_eq!(crop.info().georef, placed(10.0, 60.0));
    let part = values.slice(s![.., 10..60, 60..]).to_owned();
    windows(50, 40, 20).for_each(|rect| assert_eq!(window(&crop, rect), expected(&part, rect)));
    assert!(refusal(Cropped::new(&source, Rect::new(100, 0, 5, 5))).contains("outside"));
}

/// Spreads each valid pixel over quarters of a pixel, which makes these factors whole.
fn naive_average(values: &Array3<f64>, valid: &Array2<u8>, factors: (f64, f64)) -> Array3<f64> {
    let ((bands, height, width), down, across) = (values.dim(), (4.0 * factors.0) as usize, (4.0 * factors.1) as usize);
    Array3::from_shape_fn((bands, (4 * height).div_ceil(down), (4 * width).div_ceil(across)), |(band, row, column)| {
        let quarters = (row * down..(row + 1) * down)
            .flat_map(|y| (column * across..(column + 1) * across).map(move |x| (y / 4, x / 4)));
        let found: Vec<_> =
            quarters.filter(|&at| valid.get(at) == Some(&1)).map(|(y, x)| values[(band, y, x)]).collect();
        if found.is_empty() { -1.0 } else { (found.iter().sum::<f64>() / found.len() as f64).round() }
    })
}

#[test]
fn averages_weigh_valid_pixels_by_area_in_any_window() {
    let values = noise((2, 301, 203), 7);
    let mut valid = noise((1, 301, 203), 8).slice(s![0, .., ..]).mapv(|value| u8::from(value > 60));
    valid.slice_mut(s![40..70, ..50]).fill(0);
    let source = ArraySource::new("array", values.view())
        .unwrap()
        .with_valid(valid.view())
        .unwrap()
        .with_georef(placed(0.0, 0.0));
    for (rows, columns) in [(1.0, 1.0), (2.0, 2.0), (1.25, 3.5), (100.0, 7.75)] {
        let (averaged, naive) = (
            Averaged::new(&source, rows, columns).unwrap(),
            naive_average(&values.mapv(f64::from), &valid, (rows, columns)),
        );
        let (info, (_, height, width)) = (averaged.info(), naive.dim());
        assert_eq!((info.height, info.width, info.sample_type), (height, width, SampleType::U8));
        assert_eq!(info.georef.transform.unwrap().0, [5e5, 0.5 * columns, 0.0, 4e6, 0.0, -0.5 * rows]);
        windows(height, width, 8)
            .chain([info.rect()])
            .for_each(|rect| assert_eq!(window(&averaged, rect), expected(&naive, rect)));
    }
    assert!(refusal(Averaged::new(&source, 0.5, 1.0)).contains("only 1 to"));
}

#[test]
fn rounding_error_in_a_factor_adds_no_pixel() {
    let source = ArraySource::new("array", Array3::<f32>::ones((1, 30, 30))).unwrap();
    assert_eq!(Averaged::new(source, 0.3 / 0.1, 0.15 / 0.05).unwrap().info().rect(), Rect::of_size(10, 10));
}
