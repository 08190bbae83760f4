//! The directives in `shaders/`. Each starts a line, and names a constant of the shader or a number.
//!
//! | Directive | Effect |
//! |---|---|
//! | `#if NAME`, `#elif NAME`, `#else`, `#endif` | Keeps the first branch whose constant is not 0. `!NAME` negates |
//! | `#for i NAME` … `#endfor` | Repeats the lines between, with `{i}` counting from 0 |
//! | `#for i NAME text` | The same for one line |
//!
//! Loops exist because a shader's indexed local arrays get bounds checks, and some browsers slow every real loop.

use crate::Result;
use crate::error::{ensure, error};
use std::fmt::{Display, Write};

pub type Constants<'a> = [(&'a str, usize)];

const fn needs_no_space(before: u8, after: u8) -> bool {
    matches!(before, b',' | b':' | b';' | b'=' | b'*' | b'+' | b'&' | b'|')
        || (before != b'>' && matches!(after, b'=' | b'*' | b'+' | b'&' | b'|'))
}

/// Copies `text` without comment lines, Rust's attributes, indentation, blank lines or some spaces, and returns the copy's length.
pub const fn strip(text: &[u8], copy: &mut [u8]) -> usize {
    let (mut from, mut to, mut at_start, mut in_comment) = (0, 0, true, false);
    let mut in_directive = false;
    while from < text.len() {
        let byte = text[from];
        in_comment =
            (in_comment || (at_start && (byte == b'/' || (byte == b'#' && text[from + 1] == b'[')))) && byte != b'\n';
        in_directive = if at_start { byte == b'#' } else { in_directive };
        let is_spare = byte == b' ' && !at_start && !in_directive && needs_no_space(text[from - 1], text[from + 1]);
        if !(in_comment || is_spare || (at_start && byte.is_ascii_whitespace())) {
            if to < copy.len() {
                copy[to] = byte;
            }
            (to, at_start) = (to + 1, byte == b'\n');
        }
        from += 1;
    }
    to
}

/// A shader file, stripped at compile time to keep the download small.
macro_rules! shader {
    ($name:literal) => {{
        use $crate::gpu::template::strip;
        const TEXT: &[u8] = include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders/", $name, ".wgsl"));
        const STRIPPED: &[u8] = &{
            let mut copy = [0; strip(TEXT, &mut [])];
            strip(TEXT, &mut copy);
            copy
        };
        const {
            match str::from_utf8(STRIPPED) {
                Ok(text) => text,
                Err(_) => panic!("a shader is not UTF-8"),
            }
        }
    }};
}
pub(super) use shader;

/// The text before the first `separator`, and after it. The standard library's searches would cost more download.
#[inline(never)]
fn split(text: &str, separator: u8) -> (&str, &str) {
    let end = text.bytes().position(|byte| byte == separator).unwrap_or(text.len());
    (&text[..end], text.get(end + 1..).unwrap_or(""))
}

#[inline(never)]
pub fn substitute(text: &str, pattern: &[u8], replacement: &dyn Display) -> String {
    let (mut result, mut rest) = (String::new(), text.as_bytes());
    while let Some((&first, others)) = rest.split_first() {
        match rest.strip_prefix(pattern) {
            Some(after) => (_, rest) = (write!(result, "{replacement}"), after),
            None => (_, rest) = (result.write_char(first.into()), others),
        }
    }
    result
}

struct Expansion<'a> {
    constants: &'a Constants<'a>,
    output: &'a mut String,
}

impl Expansion<'_> {
    fn value(&self, name: &str) -> Result<usize> {
        match name.as_bytes() {
            [b'!', ..] => self.value(&name[1..]).map(|value| usize::from(value == 0)),
            [digit @ b'0'..=b'9'] => Ok(usize::from(digit - b'0')),
            _ => (self.constants.iter().find(|(known, _)| *known == name).map(|(_, value)| *value))
                .ok_or_else(|| error!(Unsupported, "a shader names the unknown constant {name}")),
        }
    }

    /// Consumes `text` up to its end or to a directive that ends a block, and returns that line. Lines that are not
    /// `kept` are still checked.
    fn block<'t>(&mut self, text: &mut &'t str, kept: bool) -> Result<&'t str> {
        while !text.is_empty() {
            let line;
            (line, *text) = split(text, b'\n');
            match split(line, b' ') {
                ("#if", condition) => self.conditional(condition, text, kept)?,
                ("#for", header) => self.repeat(header, text, kept)?,
                _ if line.starts_with('#') => return Ok(line),
                _ if kept => _ = writeln!(self.output, "{line}"),
                _ => {}
            }
        }
        Ok("")
    }

    fn conditional<'t>(&mut self, mut condition: &'t str, text: &mut &'t str, mut is_open: bool) -> Result<()> {
        loop {
            let holds = self.value(condition)? != 0;
            condition = match split(self.block(text, is_open && holds)?, b' ') {
                ("#elif", next) => next,
                ("#else", "") => "1",
                (end, _) => return expect(end, "#endif"),
            };
            is_open &= !holds;
        }
    }

    fn repeat(&mut self, header: &str, text: &mut &str, kept: bool) -> Result<()> {
        let (variable, rest) = split(header, b' ');
        let (count, mut body) = split(rest, b' ');
        if body.is_empty() {
            let start = *text;
            expect(self.block(text, false)?, "#endfor")?;
            body = &start[..start.len() - text.len()];
        }
        for index in 0..self.value(count)? {
            self.block(&mut &*substitute(body, &[b'{', variable.as_bytes()[0], b'}'], &index), kept)?;
        }
        Ok(())
    }
}

fn expect(found: &str, expected: &str) -> Result<()> {
    ensure!(found == expected, Unsupported, "a shader has \"{found}\" in place of \"{expected}\"");
    Ok(())
}

/// Appends a stripped template to `output`, with its directives carried out.
pub fn expand(mut template: &str, constants: &Constants, output: &mut String) -> Result<()> {
    expect(Expansion { constants, output }.block(&mut template, true)?, "")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Lines are written with `;` between them.
    fn expanded(template: &str) -> Result<String> {
        let mut output = String::new();
        expand(&template.replace(';', "\n"), &[("OFF", 0), ("ON", 1), ("TWO", 2)], &mut output)?;
        Ok(output.trim_end().replace('\n', ";"))
    }

    #[test]
    fn directives_choose_and_repeat_lines() {
        for (template, expected) in [
            ("#if ON;a;#else;b;#endif;c", "a;c"),
            ("#if OFF;a;#elif TWO;b;#elif ON;c;#else;d;#endif", "b"),
            ("#if !ON;#if ON;a;#else;b;#endif;#else;c;#endif", "c"),
            ("#for i TWO #for j 2 x{i}{j}", "x00;x01;x10;x11"),
            ("#for i TWO;a{i};#if ON;#for j TWO b{i}{j};#endif;#endfor;c", "a0;b00;b01;a1;b10;b11;c"),
            ("#for i OFF;a;#endfor;b", "b"),
        ] {
            assert_eq!(expanded(template).unwrap(), expected);
        }
    }

    #[test]
    fn mistakes_are_errors_even_in_a_dropped_branch() {
        for template in
            ["#if NO;#endif", "#if OFF;#for i TOW x;#endif", "#if ON;a", "#endif", "#fi ON", "#for i TWO;#endif"]
        {
            assert!(expanded(template).is_err(), "{template}");
        }
    }

    #[test]
    fn stripping_drops_comments_and_indentation() {
        let mut copy = [0; 8];
        assert_eq!(strip(b"// note\n\n  a / b\n  // more\nc\n", &mut copy), 8);
        assert_eq!(&copy, b"a / b\nc\n");
    }
}
