//! Assembles a kernel's WGSL from the templates in `shaders/`, whose directives `shaders/entry.wgsl` describes.

use super::dispatch::{Dispatch, Encoding, MAX_PARAMETERS};
use crate::FloatType;
use crate::layout::CAPACITY;
use crate::number::INVERSE_PI_BITS;
use std::fmt::Write;

/// Copies `text` without comment lines, indentation or blank lines, and returns the copy's length.
pub const fn strip(text: &[u8], copy: &mut [u8]) -> usize {
    let (mut from, mut to, mut at_start, mut in_comment) = (0, 0, true, false);
    while from < text.len() {
        let byte = text[from];
        in_comment = (in_comment || (at_start && byte == b'/')) && byte != b'\n';
        if !(in_comment || (at_start && byte.is_ascii_whitespace())) {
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
        use $crate::gpu::source::strip;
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

/// Pairs of a name and a value. A name that is not there counts as 0.
type Constants<'a> = &'a [(&'a str, usize)];

/// The text before the first space, and after it.
fn first_word(text: &str) -> (&str, &str) {
    let end = text.bytes().position(|byte| byte == b' ').unwrap_or(text.len());
    (&text[..end], text.get(end + 1..).unwrap_or(""))
}

/// Replaces `$` and `{x}`; the standard library's search would cost more download than this.
fn substitute(text: &str, pattern: &[u8], replacement: &dyn std::fmt::Display) -> String {
    let (mut result, mut rest) = (String::new(), text.as_bytes());
    while let Some((&first, others)) = rest.split_first() {
        match rest.strip_prefix(pattern) {
            Some(after) => (_, rest) = (write!(result, "{replacement}"), after),
            None => (_, rest) = (result.write_char(first.into()), others),
        }
    }
    result
}

fn expand_line(line: &str, constants: Constants, into: &mut String) {
    let value = |name: &str| constants.iter().find(|(known, _)| *known == name).map_or(0, |(_, value)| *value);
    let (directive, rest) = first_word(line);
    let (word, rest) = first_word(rest);
    match directive {
        "#if" | "#unless" if (value(word) != 0) == (directive == "#if") => expand_line(rest, constants, into),
        "#if" | "#unless" => {}
        "#for" => {
            let (count, body) = first_word(rest);
            for index in 0..value(count) {
                expand_line(&substitute(body, &[b'{', word.as_bytes()[0], b'}'], &index), constants, into);
            }
        }
        _ => _ = writeln!(into, "{line}"),
    }
}

#[inline(never)]
fn expand(template: &str, name: &str, constants: Constants, into: &mut String) {
    let text = substitute(template, b"$", &name);
    let mut start = 0;
    for (end, _) in text.bytes().enumerate().filter(|(_, byte)| *byte == b'\n') {
        expand_line(&text[std::mem::replace(&mut start, end + 1)..end], constants, into);
    }
}

impl Dispatch<'_> {
    pub(super) fn source(&self) -> String {
        let mut text = String::new();
        let mut constants = vec![("FOUR", 4)];
        constants.extend_from_slice(self.constants());
        let uses = |name| constants.contains(&(name, 1));
        if self.inputs().iter().any(|input| input.encoding == Encoding::NativeFloat16) {
            text.push_str("enable f16;\n");
        }
        // wgpu's own compiler has the functions, but not yet this directive.
        if uses("SUBGROUPS") && cfg!(target_arch = "wasm32") {
            text.push_str("enable subgroups;\n");
        }
        for (name, dtype) in [
            ("OUT_FLOAT16", FloatType::Float16),
            ("OUT_BFLOAT16", FloatType::BFloat16),
            ("OUT_FLOAT32", FloatType::Float32),
        ] {
            constants.push((name, (self.out_dtype == dtype).into()));
        }
        constants.iter().for_each(|(name, value)| _ = writeln!(text, "const {name} = {value}u;"));
        self.declare(&mut text);
        let common = [shader!("entry"), shader!("lanes"), shader!("math"), shader!("halves"), shader!("output")];
        common.iter().chain(self.kernel.files).for_each(|file| expand(file, "", &constants, &mut text));

        let mut binding = 1;
        for (index, input) in self.inputs().iter().enumerate() {
            binding += usize::from(input.buffer.is_some());
            _ = writeln!(text, "const {}_BINDING = {binding};", input.name);
            expand(shader!("input"), input.name, input.encoding.flags(), &mut text);
            if index < self.kernel.factors {
                expand(shader!("matmul_factor"), input.name, &constants, &mut text);
            }
        }
        text
    }

    /// The parameters, the formula, and the table that both devices read.
    fn declare(&self, text: &mut String) {
        text.push_str("struct Parameters {");
        for index in 0..MAX_PARAMETERS {
            _ = match self.parameter_names().get(index) {
                Some([owner, name]) => write!(text, "{owner}{name}: u32, "),
                None => write!(text, "unused{index}: u32, "),
            };
        }
        _ = write!(text, "axes: array<Axis, {CAPACITY}> }}\nfn formula(");
        self.formula.operands().iter().for_each(|operand| _ = write!(text, "{operand}: F, "));
        _ = write!(text, ") -> F {{ return {}; }}\nconst INVERSE_PI_BITS = array(", self.formula.formula());
        INVERSE_PI_BITS.iter().for_each(|word| _ = write!(text, "{word}u, "));
        text.push_str(");\n");
    }
}
