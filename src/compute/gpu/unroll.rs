//! Loop unrolling for WGSL: expands the short loops that are marked `// unrolled`.
//!
//! An array stays in registers only while all its indices are constants. WGSL cannot ask for unrolling, and not
//! every driver does it unasked.

/// A longer loop stays a loop.
const MOST_ITERATIONS: usize = 16;
const MARK: &str = "++) { // unrolled";

/// Each `for (var i = 0; i < N; i++) { // unrolled` becomes `N` blocks with a constant `i`.
/// `N` is a number or the name of one, and the loop ends at the first brace with its own indent.
pub(super) fn unrolled(text: &str) -> String {
    let mut out = String::new();
    expand(&Vec::from_iter(text.lines()), text, &mut out);
    out
}

fn expand(mut lines: &[&str], text: &str, out: &mut String) {
    while let Some(&line) = lines.split_off_first() {
        let Some((counter, iterations)) = marked(line, text).filter(|&(_, iterations)| iterations <= MOST_ITERATIONS)
        else {
            out.extend([line, "\n"]);
            continue;
        };
        let end = format!("{}}}", &line[..line.len() - line.trim_start().len()]);
        let length = lines.iter().position(|&line| line == end).expect("a loop ends at its own indent");
        for turn in 0..iterations {
            *out += &format!("{{ const {counter} = {turn};\n");
            expand(&lines[..=length], text, out);
        }
        lines = &lines[length + 1..];
    }
}

/// The counter and the iterations of a marked loop.
fn marked<'a>(line: &'a str, text: &str) -> Option<(&'a str, usize)> {
    let (start, counter) = line.strip_suffix(MARK)?.rsplit_once("; ")?;
    let (_, bound) = start.rsplit_once(" < ")?;
    let named = text.split_once(&format!("const {bound} = ")).and_then(|(_, rest)| rest.split(';').next());
    Some((counter, named.unwrap_or(bound).parse().expect("an unrolled loop's bound is a number")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nested_loops_are_written_out_and_long_ones_are_kept() {
        let text = |bound| {
            let inner = "  for (var j = 0; j < 1; j++) { // unrolled\n    f(i, j);\n  }";
            format!("for (var i = 0; i < N; i++) {{ // unrolled\n{inner}\n}}\nconst N = {bound};\n")
        };
        let turn = |i| format!("{{ const i = {i};\n{{ const j = 0;\n    f(i, j);\n  }}\n}}\n");
        assert_eq!(unrolled(&text(2)), format!("{}{}const N = 2;\n", turn(0), turn(1)));
        assert_eq!(unrolled(&text(MOST_ITERATIONS + 1)).matches("f(i, j)").count(), 1);
    }
}
