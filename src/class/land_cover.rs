//! The colours that land-cover maps usually give to classes with plain names.

use super::folded;

/// A kind of land cover.
struct Cover {
    /// Words for it, in English and then in French, German, Spanish and Portuguese.
    words: &'static str,
    /// Its usual colour, and others for a second or third class of the same kind.
    shades: [u32; 3],
}

/// Words that decide the colour whatever follows them: dead trees are not green, and neither is `not forest`.
const QUALIFIERS: [Cover; 3] = [
    Cover {
        words: "not non no other background unknown unlabelled unlabeled unclassified clutter autre sonstige otro outro",
        shades: [0xD9D9D4, 0xA8A8A0, 0x75756E],
    },
    Cover { words: "dead dying damaged diseased mort tot muerto morto", shades: [0xB5562E, 0xE08A5C, 0x7A3520] },
    Cover { words: "burnt burned burn fire brûlé quemado queimado", shades: [0x4A2C2A, 0x8A4A3C, 0xC0705A] },
];

const COVERS: [Cover; 15] = [
    Cover {
        words: "water waterbody lake river sea ocean pond stream canal reservoir flood flooded \
            eau lac rivière mer wasser gewässer fluss agua água lago río rio mar",
        shades: [0x3C78C3, 0x7FC0EA, 0x1F3F70],
    },
    Cover {
        words: "forest wood woodland tree canopy plantation orchard mangrove vegetation \
            forêt foret bois arbre wald baum bäume bosque árbol floresta mata",
        shades: [0x2E7D4F, 0x5FB05A, 0x17452B],
    },
    Cover {
        words: "conifer coniferous evergreen needleleaf softwood spruce pine fir résineux conifère nadelwald",
        shades: [0x17452B, 0x2E7D4F, 0x3FA58C],
    },
    Cover {
        words: "deciduous broadleaf broadleaved hardwood oak beech birch feuillu laubwald",
        shades: [0x5FB05A, 0x2E7D4F, 0xA5CE4A],
    },
    Cover {
        words: "grass grassland meadow pasture lawn herbaceous rangeland savanna \
            prairie herbe pelouse wiese grünland pasto pradera pastagem",
        shades: [0x9BD07A, 0xD3EBA5, 0x6FA83C],
    },
    Cover {
        words: "shrub shrubland scrub bush heath heathland arbuste lande heide matorral arbusto",
        shades: [0x8C8F2B, 0xBDBE62, 0x5A5C1E],
    },
    Cover {
        words: "crop cropland field farmland agriculture agricultural arable cultivated wheat maize corn rice \
            culture champ acker feld cultivo lavoura",
        shades: [0xE8C15A, 0xF09A4A, 0xF5E79A],
    },
    Cover {
        words: "wetland marsh swamp bog fen reed peatland marais tourbière moor sumpf humedal",
        shades: [0x17A398, 0x6CCBD8, 0x0F6B68],
    },
    Cover {
        words: "building built builtup urban house roof settlement residential developed town city industrial \
            bâtiment batiment bâti urbain gebäude siedlung edificio edifício urbano",
        shades: [0xC8503C, 0xF0907C, 0x9C2457],
    },
    Cover {
        words: "road street highway asphalt pavement paved impervious parking \
            route chemin straße strasse carretera camino estrada",
        shades: [0x5C6066, 0x9AA0A6, 0x303236],
    },
    Cover {
        words: "soil bare barren dirt earth mud clearcut sol boden suelo solo",
        shades: [0xB08A5E, 0x80573B, 0xD9B98C],
    },
    Cover { words: "sand beach dune desert sediment sable plage arena areia", shades: [0xEBD9A6, 0xD0B070, 0xB08A5E] },
    Cover { words: "rock stone gravel scree roche rocher fels roca rocha", shades: [0x9AA0A6, 0x6E6A66, 0xC8C4BE] },
    Cover {
        words: "snow ice glacier cloud neige glace nuage schnee wolke nieve nube neve nuvem",
        shades: [0xF2F6FA, 0xB8DCEC, 0xC9C2DC],
    },
    Cover { words: "shadow shade ombre schatten sombra", shades: [0x2B2B3A, 0x55556A, 0x808095] },
];

/// The colours that suit a class of this name, best first, if it holds a word for land cover.
pub(super) fn shades(name: &str) -> Option<[u32; 3]> {
    let name = folded(name);
    let words = || name.split(|letter: char| !letter.is_alphabetic());
    let among = |covers: &[Cover], word: &str| {
        let is_form = |known: &str| matches!(word.strip_prefix(known), Some("" | "s" | "es"));
        covers.iter().find(|cover| cover.words.split_whitespace().any(is_form)).map(|cover| cover.shades)
    };
    // In English the last word is the noun: a forest road is a road.
    words().find_map(|word| among(&QUALIFIERS, word)).or_else(|| words().rev().find_map(|word| among(&COVERS, word)))
}
