//! Makes the rasters that these tests read.

use std::path::{Path, PathBuf};

use ndarray::{Array2, Array3, ArrayView3, s};
use texseg::Class;
use texseg::Output;
use texseg::Rect;
use texseg::geo::{Affine, Crs, Georef};
use texseg::raster::{Image, OpenOptions, Sample, SampleType, Source, write_picture};

pub fn noise(dim: (usize, usize, usize), seed: u64) -> Array3<u8> {
    let mut values = vec![0; dim.0 * dim.1 * dim.2];
    fastrand::Rng::with_seed(seed).fill(&mut values);
    Array3::from_shape_vec(dim, values).unwrap()
}

/// Half-metre pixels, `top` rows and `left` columns from a fixed corner.
pub fn placed(top: f64, left: f64) -> Georef {
    let transform = Affine([500_000.0, 0.5, 0.0, 4_000_000.0, 0.0, -0.5]).shifted(left, top);
    Georef { transform: Some(transform), crs: Some(Crs::Epsg(32633)), control_points: Vec::new() }
}

pub fn classes(codes: &[i64]) -> Vec<Class> {
    let class = |(index, &code): (u8, &i64)| Class {
        code,
        name: format!("épinette <{code}> &amp; co"),
        colour: [index * 40, 200, 7],
    };
    (0..).zip(codes).map(class).collect()
}

pub fn claim(path: &Path) -> Output {
    Output::claim(path, true, &[]).unwrap()
}

pub fn save(path: PathBuf, picture: ArrayView3<u8>, georef: &Georef) -> PathBuf {
    write_picture(claim(&path), picture, georef).unwrap();
    path
}

pub fn open(path: &Path) -> texseg::Result<Image> {
    Image::open(&[path.to_owned()], &OpenOptions::default())
}

/// Opens a file as GDAL would, with no search for a collar.
pub fn open_with_collar(path: &Path) -> Image {
    Image::open(&[path.to_owned()], &OpenOptions { keep_collar: true, ..OpenOptions::default() }).unwrap()
}

/// How many pixels of an image are invalid.
pub fn invalid(image: &dyn Source) -> usize {
    image.read(image.info().rect()).unwrap().valid.map_or(0, |valid| valid.iter().filter(|&&valid| valid == 0).count())
}

pub fn refusal<T>(result: texseg::Result<T>) -> String {
    result.err().expect("it should be refused").to_string()
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// A window's values, with -1 for invalid pixels.
pub fn window(source: &dyn Source, rect: Rect) -> Array3<f64> {
    let pixels = source.read(rect).unwrap();
    let mut values = pixels.samples.to_f64();
    let valid = pixels.valid.unwrap_or_else(|| Array2::ones((rect.height, rect.width)));
    values.zip_mut_with(&valid, |value, &valid| *value = if valid == 1 { *value } else { -1.0 });
    values
}

/// What [`window`] should give for an image of these values.
pub fn expected<T: Copy + Into<f64>>(image: &Array3<T>, rect: Rect) -> Array3<f64> {
    let (bands, height, width) = image.dim();
    let mut values = Array3::from_elem((bands, rect.height, rect.width), -1.0);
    if let Some(from) = rect.intersect(&Rect::of_size(height, width)) {
        let (to, part) = (from.within(&rect), image.slice(s![.., from.rows(), from.cols()]));
        values.slice_mut(s![.., to.rows(), to.cols()]).assign(&part.mapv(Into::into));
    }
    values
}

/// Windows all over an image and across its edges.
pub fn windows(height: usize, width: usize, count: usize) -> impl Iterator<Item = Rect> {
    let mut rng = fastrand::Rng::with_seed(7);
    (0..count).map(move |_| {
        Rect::new(rng.isize(-40..height as isize), rng.isize(-40..width as isize), rng.usize(1..200), rng.usize(1..200))
    })
}

/// A grey TIFF in strips of `rows`. `changes` replace or add tags that hold one number.
pub fn stripped(image: &Array3<u8>, rows: usize, deflate: bool, changes: &[(u16, u32)]) -> Vec<u8> {
    let (_, height, width) = image.dim();
    let (mut file, mut offsets, mut lengths) = (b"II*\0\0\0\0\0".to_vec(), Vec::new(), Vec::new());
    for strip in image.as_slice().unwrap().chunks(rows * width) {
        let start = file.len();
        if deflate {
            std::io::copy(&mut flate2::read::ZlibEncoder::new(strip, flate2::Compression::none()), &mut file).unwrap();
        } else {
            file.extend(strip);
        }
        offsets.push(start as u32);
        lengths.push((file.len() - start) as u32);
    }
    let sizes =
        [(256, width as u32), (257, height as u32), (258, 8), (259, if deflate { 8 } else { 1 }), (278, rows as u32)];
    let mut tags = std::collections::BTreeMap::from([(273, offsets), (279, lengths)]);
    tags.extend(sizes.iter().chain(changes).map(|&(tag, value)| (tag, vec![value])));
    let mut directory = (tags.len() as u16).to_le_bytes().to_vec();
    for (tag, values) in tags {
        let field = if let [value] = values[..] { value } else { file.len() as u32 };
        file.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        directory.extend([u32::from(tag) | 4 << 16, values.len() as u32, field].map(u32::to_le_bytes).as_flattened());
    }
    let start = file.len() as u32;
    file[4..8].copy_from_slice(&start.to_le_bytes());
    [file, directory, vec![0; 4]].concat()
}

/// Writes an uncompressed TIFF of any type, and an `.aux.xml` with `xml` inside unless that is empty.
pub fn typed<T: Sample>(path: PathBuf, values: &Array3<T>, xml: &str) -> PathBuf {
    let (bands, height, width) = values.dim();
    let pixels = Vec::from_iter(values.view().permuted_axes([1, 2, 0]).iter().copied());
    let bytes =
        Array3::from_shape_vec((1, height, width * bands * size_of::<T>()), bytemuck::cast_slice(&pixels).to_vec());
    let format = match T::TYPE {
        SampleType::F32 | SampleType::F64 => 3,
        SampleType::I8 | SampleType::I16 | SampleType::I32 | SampleType::I64 => 2,
        _ => 1,
    };
    let tags = [(256, width as u32), (258, 8 * size_of::<T>() as u32), (277, bands as u32), (339, format)];
    std::fs::write(&path, stripped(&bytes.unwrap(), height, false, &tags)).unwrap();
    let aux = path.with_extension("tif.aux.xml");
    std::fs::write(aux, if xml.is_empty() { String::new() } else { format!("<PAMDataset>{xml}</PAMDataset>") })
        .unwrap();
    path
}

/// The XML that places pixels of `size` metres, with their corner `left` metres east of a fixed point.
pub fn grid_xml(left: f64, size: f64) -> String {
    format!("<SRS>EPSG:32633</SRS><GeoTransform>{}, {size}, 0, 4e6, 0, -{size}</GeoTransform>", 5e5 + left)
}

/// The XML that gives each of `bands` bands the same nodata.
pub fn nodata_xml(bands: usize, value: &str) -> String {
    let band = |band| format!(r#"<PAMRasterBand band="{band}"><NoDataValue>{value}</NoDataValue></PAMRasterBand>"#);
    (1..=bands).map(band).collect()
}

/// A one-band VRT of files at their rows, columns, heights and widths.
pub fn vrt(height: usize, width: usize, pieces: &[(String, Rect)]) -> String {
    let source = |(name, Rect { top, left, height, width }): &(String, Rect)| {
        format!(
            r#"<ComplexSource><SourceFilename relativeToVRT="1">{name}</SourceFilename><SourceBand>1</SourceBand>
            <SrcRect xOff="0" yOff="0" xSize="{width}" ySize="{height}"/>
            <DstRect xOff="{left}" yOff="{top}" xSize="{width}" ySize="{height}"/></ComplexSource>"#
        )
    };
    let sources: String = pieces.iter().map(source).collect();
    format!(
        r#"<VRTDataset rasterXSize="{width}" rasterYSize="{height}"><SRS>EPSG:32633</SRS>
        <GeoTransform>5e5, 0.5, 0, 4e6, 0, -0.5</GeoTransform>
        <VRTRasterBand dataType="Byte" band="1">{sources}</VRTRasterBand></VRTDataset>"#
    )
}
