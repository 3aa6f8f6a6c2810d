//! Files that are damaged, that lie, or that are not ours to read.

use std::fs;
use std::path::Path;

use texseg::Rect;
use texseg::raster::Source;

use super::files::*;

/// Opens and reads seeded truncations and byte changes of a file. Any may fail, but none may panic or hang.
/// Returns how many were refused.
pub fn mangle(path: &Path, image: &Path, rounds: usize) -> usize {
    let original = fs::read(path).unwrap();
    let rounds = std::env::var("TEXSEG_FUZZ_SCALE").map_or(rounds, |scale| rounds * scale.parse::<usize>().unwrap());
    let (mut rng, len) = (fastrand::Rng::with_seed(original.len() as u64), original.len());
    let mut refused = 0;
    for round in 0..rounds {
        let mut bytes = original.clone();
        for _ in 0..rng.usize(1..4) {
            // Headers are at one end or the other.
            let near = rng.usize(..len.min(700));
            bytes[[near, len - 1 - near, rng.usize(..len)][rng.usize(..3)]] =
                [0, 1, 255, b'9', rng.u8(..), rng.u8(..)][rng.usize(..6)];
        }
        fs::write(path, &bytes[..if round % 5 == 0 { rng.usize(..len) } else { len }]).unwrap();
        let read = std::panic::catch_unwind(|| {
            let image = open(image)?;
            let Rect { height, width, .. } = image.info().rect();
            image
                .read(Rect::new(-2, -2, 70, 70))
                .and_then(|_| image.read(Rect::new(height as isize - 9, width as isize - 9, 12, 12)))
        });
        refused += usize::from(read.unwrap_or_else(|_| panic!("round {round} of {}", path.display())).is_err());
    }
    fs::write(path, original).unwrap();
    refused
}

#[test]
fn mangled_files_never_panic() {
    let (folder, grey) = (tempfile::tempdir().unwrap(), noise((1, 30, 40), 13));
    let at = |name: &str| folder.path().join(name);
    save(at("tiled.tif"), noise((3, 30, 40), 14).view(), &placed(0.0, 0.0));
    save(at("a.png"), grey.view(), &placed(0.0, 0.0));
    image::open(at("a.png")).unwrap().save(at("a.jpg")).unwrap();
    fs::write(at("plain.tif"), stripped(&grey, 4, false, &[])).unwrap();
    fs::write(at("deflate.tif"), stripped(&grey, 4, true, &[(317, 2)])).unwrap();
    fs::write(at("a.vrt"), vrt(40, 50, &[("plain.tif".into(), Rect::new(5, 5, 30, 40))])).unwrap();
    for name in ["tiled.tif", "a.png", "a.jpg", "plain.tif", "deflate.tif", "a.vrt"] {
        assert!(mangle(&at(name), &at(name), 250) > 40, "{name}");
    }
    fs::write(at("a.jgw"), "0.5\n0\n0\n-0.5\n100.25\n199.75\n").unwrap();
    assert!(mangle(&at("a.jgw"), &at("a.jpg"), 100) > 20);
}

#[test]
fn headers_that_claim_too_much_are_refused_when_opened() {
    let (folder, grey) = (tempfile::tempdir().unwrap(), noise((1, 30, 40), 15));
    let path = folder.path().join("liar.tif");
    for (changes, cause) in [
        (&[(256, 20_000_000)][..], "over the limit of 10000000"),
        (&[(277, 513)], "513 bands are over the limit of 512"),
        (&[(256, 900_000), (257, 900_000), (278, 900_000)], "too short for its pixels"),
        (&[(257, 3000)], "too few blocks"),
        (&[(279, 1 << 30)], "past the end of the file"),
        (&[(256, 0)], "it is empty"),
        (&[(259, 34887), (256, 30_000), (257, 30_000), (278, 30_000)], "bytes at a time (the limit is"),
        (&[(259, 34925)], "LZMA compression; convert it with: gdal_translate"),
    ] {
        fs::write(&path, stripped(&grey, 30, true, changes)).unwrap();
        let message = refusal(open(&path));
        assert!(message.contains(cause) && message.contains("liar.tif"), "{message}");
    }
}

#[test]
fn a_corrupt_block_names_its_place_and_spares_the_others() {
    let folder = tempfile::tempdir().unwrap();
    let path = save(folder.path().join("a.tif"), noise((1, 768, 768), 16).view(), &placed(0.0, 0.0));
    let mut bytes = fs::read(&path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 0x55;
    fs::write(&path, bytes).unwrap();
    let image = open(&path).unwrap();
    assert!(
        refusal(image.read(image.info().rect())).contains("a.tif: cannot read rows 256 to 511, columns 256 to 511")
    );
    assert!(image.read(Rect::of_size(256, 768)).is_ok());
    fs::write(&path, "replaced").unwrap();
    assert!(refusal(image.read(Rect::of_size(1, 1))).contains("changed while it was being read"));
}

#[test]
fn truncated_pictures_are_not_padded() {
    let folder = tempfile::tempdir().unwrap();
    let png = save(folder.path().join("a.png"), noise((3, 200, 200), 17).view(), &placed(0.0, 0.0));
    image::open(&png).unwrap().save(png.with_extension("jpg")).unwrap();
    for path in [png.with_extension("jpg"), png] {
        let bytes = fs::read(&path).unwrap();
        fs::write(&path, &bytes[..bytes.len() * 9 / 10]).unwrap();
        assert!(refusal(open(&path).and_then(|image| image.read(image.info().rect()))).contains("cannot read rows"));
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let folder = tempfile::tempdir().unwrap();
    for (name, text, cause) in [
        ("a b.jp2", "data", "JPEG 2000; convert"),
        ("a.ECW", "data", "gdal_translate"),
        ("a.tif", "text", "not an image"),
        ("b.tif", "", "empty"),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
        assert!(refusal(open(&folder.path().join(name))).contains(cause), "{name}");
    }
    assert!(refusal(open(folder.path())).contains("is a folder"));
}
