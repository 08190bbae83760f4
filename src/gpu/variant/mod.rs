//! All that a shader's text depends on. A variant is the key of the pipeline cache, and assembles its own WGSL.

use super::template::{expand, shader, substitute};
use super::tiles::Tile;
use crate::job::RowFunction;
use crate::layout::CAPACITY;
use crate::number::INVERSE_PI_BITS;
use crate::{Elementwise, FloatType, QuantizedType, Reduction, Result};
use std::fmt::Write;

/// With the output, these are the eight storage buffers that every WebGPU device offers.
pub const MAX_INPUTS: usize = 7;

macro_rules! roles {
    ($($variant:ident $name:literal),*) => {
        /// What an input is to its kernel. Its functions in WGSL start with the name, and `has_<name>` says if it is there.
        #[derive(Clone, Copy, PartialEq)]
        pub enum Role { $($variant),* }

        impl Role {
            const ALL: &[(Self, &str)] = &[$((Self::$variant, concat!("has_", $name))),*];

            fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }
        }
    };
}

roles!(X "x", A "a", B "b", C "c", Weight "weight", Bias "bias", Gate "gate", Residual "residual", Q "q", K "k", V "v",
    Mask "mask", Rotations "rotations", Rows "rows", Lists "lists");

/// How a shader reads an input. `shaders/input.wgsl` has the code for each.
#[derive(Clone, Copy, PartialEq)]
pub enum Load {
    Float32,
    BFloat16,
    /// By integer arithmetic, which keeps every bit.
    Float16,
    /// As `vec4<f16>`.
    NativeFloat16,
    /// By `unpack2x16float`.
    UnpackedFloat16,
    /// One number, which travels with the parameters.
    Number,
    /// By `shaders/input_quantized.wgsl`.
    Quantized(QuantizedType),
}

impl Load {
    fn quantized(self) -> Option<QuantizedType> {
        if let Self::Quantized(format) = self { Some(format) } else { None }
    }

    fn flags(self) -> [(&'static str, usize); 7] {
        let is = |load| usize::from(self == load);
        [
            ("FLOAT32", is(Self::Float32)),
            ("BFLOAT16", is(Self::BFloat16)),
            ("FLOAT16", is(Self::Float16)),
            ("NATIVE_FLOAT16", is(Self::NativeFloat16)),
            ("UNPACKED_FLOAT16", is(Self::UnpackedFloat16)),
            ("NUMBER", is(Self::Number)),
            ("IS_QUANTIZED", self.quantized().is_some().into()),
        ]
    }
}

/// How a product walks one of its factors.
#[derive(Clone, Copy, PartialEq)]
pub struct Walk {
    /// Neighbours in memory are neighbours along K, not along the outer axis.
    pub along_k: bool,
    /// Every run of neighbours starts at a multiple of four elements.
    pub is_aligned: bool,
}

/// A kernel, with the choices that are constants in its text.
#[derive(Clone, Copy, PartialEq)]
pub enum Kernel {
    Map(Elementwise),
    Take,
    TakeQuantized,
    Quantize(QuantizedType),
    /// `width` invocations share a part. Passes but the first read partial totals, and all but the last write them.
    Reduce {
        op: Reduction,
        width: usize,
        is_first: bool,
        is_last: bool,
    },
    Normalize {
        function: RowFunction,
        threads: usize,
    },
    TopK,
    Rope,
    Attention {
        dim: usize,
        value_dim: usize,
        row_quads: usize,
        is_split: bool,
    },
    MergeAttention,
    /// `is_plain`: one matrix of one tile's height, with K in one piece. `whole_quads`: K is a multiple of four.
    Product {
        tile: Tile,
        a: Walk,
        b: Walk,
        is_plain: bool,
        whole_quads: bool,
        activation: Elementwise,
    },
    MergeProduct {
        activation: Elementwise,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub struct Variant {
    pub kernel: Kernel,
    pub output: FloatType,
    /// Every write is of four elements, from a multiple of four on.
    pub in_quads: bool,
    pub subgroups: bool,
    pub inputs: [Option<(Role, Load)>; MAX_INPUTS],
}

impl Kernel {
    /// The invocations in a workgroup.
    pub fn threads(self) -> usize {
        match self {
            Self::Map(_) => 128,
            Self::Normalize { threads, .. } => threads,
            Self::Product { tile, .. } => tile.threads(),
            Self::Attention { row_quads, .. } => 32 * row_quads,
            Self::Take
            | Self::TakeQuantized
            | Self::Quantize(_)
            | Self::Reduce { .. }
            | Self::TopK
            | Self::Rope
            | Self::MergeAttention
            | Self::MergeProduct { .. } => 64,
        }
    }

    /// Whether it combines a whole workgroup's values, which subgroups do faster.
    pub fn gains_from_subgroups(self) -> bool {
        matches!(
            self,
            Self::Reduce { width: 2.., .. }
                | Self::Normalize { .. }
                | Self::Attention { row_quads: 1, .. }
                | Self::Product { tile: Tile::Streaming { column_quads: 1, .. }, .. }
        )
    }

    /// Adds its constants, and returns its files and the operation that they know as `operation`.
    fn describe(self, constants: &mut Vec<(&'static str, usize)>) -> (&'static [&'static str], Option<Elementwise>) {
        const WORKGROUP: &str = shader!("workgroup");
        const EPILOGUE: &str = shader!("matmul_epilogue");
        const PLACE: &str = shader!("matmul_place");
        const ROTATE: &str = shader!("rotate");
        let mut add = |more: &[_]| constants.extend_from_slice(more);
        match self {
            Self::Map(op) => (const { &[shader!("map")] }, Some(op)),
            Self::Take => (const { &[shader!("take")] }, None),
            Self::TakeQuantized => (const { &[shader!("take_quantized")] }, None),
            Self::Quantize(_) => (const { &[shader!("quantize")] }, None),
            Self::TopK => (const { &[shader!("topk")] }, None),
            Self::Rope => (const { &[ROTATE, shader!("rope")] }, None),
            Self::Reduce { op, width, is_first, is_last } => {
                let is = |other| usize::from(op == other);
                add(&[("WIDTH", width), ("FIRST", is_first.into()), ("LAST", is_last.into())]);
                add(&[
                    ("PRODUCT", is(Reduction::Prod)),
                    ("MINIMUM", is(Reduction::Min)),
                    ("EXTREME", is(Reduction::Min) + is(Reduction::Max)),
                ]);
                (const { &[WORKGROUP, shader!("reduce")] }, None)
            }
            Self::Normalize { function: RowFunction::Softmax, .. } => {
                (const { &[WORKGROUP, ROW, shader!("softmax")] }, None)
            }
            Self::Normalize { function, .. } => {
                let is = |other| usize::from(function == other);
                add(&[("CENTRED", is(RowFunction::LayerNorm)), ("UNIT_LENGTH", is(RowFunction::UnitLength))]);
                (const { &[WORKGROUP, ROW, shader!("norm")] }, None)
            }
            Self::Attention { dim, value_dim, row_quads, is_split } => {
                add(&[("DIM", dim), ("VALUE_DIM", value_dim), ("ROW_QUADS", row_quads), ("SPLIT", is_split.into())]);
                add(&[("VALUE_CHUNKS", value_dim.div_ceil(64).min(4)), ("STAGED_QUERIES", (dim <= 256).into())]);
                (const { &[WORKGROUP, ROTATE, shader!("attention")] }, None)
            }
            Self::MergeAttention => (const { &[shader!("attention_merge")] }, None),
            Self::Product { tile, a, b, is_plain, whole_quads, activation } => {
                add(&[("a_ALONG_K", a.along_k.into()), ("a_ALIGNED", a.is_aligned.into())]);
                add(&[("b_ALONG_K", b.along_k.into()), ("b_ALIGNED", b.is_aligned.into())]);
                add(&[("PLAIN", is_plain.into()), ("WHOLE_QUADS", whole_quads.into())]);
                match tile {
                    Tile::Streaming { rows, column_quads, slices } => {
                        add(&[("ROWS", rows), ("COLUMN_QUADS", column_quads), ("SLICES", slices)]);
                        (const { &[WORKGROUP, EPILOGUE, PLACE, shader!("matmul_streaming")] }, Some(activation))
                    }
                    Tile::Tiled { down, across, row_quads, column_quads, depth } => {
                        add(&[("DOWN", down), ("ACROSS", across), ("DEPTH", depth)]);
                        add(&[("ROW_QUADS", row_quads), ("COLUMN_QUADS", column_quads)]);
                        (const { &[EPILOGUE, PLACE, shader!("matmul_tiled")] }, Some(activation))
                    }
                }
            }
            Self::MergeProduct { activation } => (const { &[EPILOGUE, shader!("matmul_merge")] }, Some(activation)),
        }
    }
}

const ROW: &str = shader!("row");

impl Variant {
    fn inputs(&self) -> impl Iterator<Item = (Role, Load)> {
        self.inputs.into_iter().flatten()
    }

    /// How many of its inputs are buffers.
    pub fn buffers(&self) -> usize {
        self.inputs().filter(|(_, load)| *load != Load::Number).count()
    }

    /// About the one quantised matrix that a kernel may read or write.
    fn format_constants(&self) -> [(&'static str, usize); 5] {
        let written = if let Kernel::Quantize(format) = self.kernel { Some(format) } else { None };
        let format = self.inputs().find_map(|(_, load)| load.quantized()).or(written);
        let [q16, q8] = match format {
            None => [0, 0],
            Some(QuantizedType::Q16) => [1, 0],
            Some(QuantizedType::Q8) => [0, 1],
        };
        let (block, vector_quads) = format.map_or((0, 1), |format| (format.block(), 4 / format.size()));
        [
            ("QUANTIZED", format.is_some().into()),
            ("Q16", q16),
            ("Q8", q8),
            ("BLOCK", block),
            ("VECTOR_QUADS", vector_quads),
        ]
    }

    pub fn source(&self) -> Result<String> {
        let mut text = String::new();
        if self.inputs().any(|(_, load)| load == Load::NativeFloat16) {
            text.push_str("enable f16;\n");
        }
        // wgpu's own compiler has the functions, but not yet this directive.
        if self.subgroups && cfg!(target_arch = "wasm32") {
            text.push_str("enable subgroups;\n");
        }
        let [float16, bfloat16, float32] = match self.output {
            FloatType::Float16 => [1, 0, 0],
            FloatType::BFloat16 => [0, 1, 0],
            FloatType::Float32 => [0, 0, 1],
        };
        let mut constants = vec![
            ("OUT_FLOAT16", float16),
            ("OUT_BFLOAT16", bfloat16),
            ("OUT_FLOAT32", float32),
            ("OUT_IN_QUADS", self.in_quads.into()),
            ("THREADS", self.kernel.threads()),
            ("SUBGROUPS", self.subgroups.into()),
            ("MAX_INPUTS", MAX_INPUTS),
            ("MAX_AXES", CAPACITY),
        ];
        constants.extend(self.format_constants());
        for &(role, has_role) in Role::ALL {
            constants.push((has_role, self.inputs().any(|(bound, _)| bound == role).into()));
        }
        let (files, operation) = self.kernel.describe(&mut constants);
        constants.iter().for_each(|(name, value)| _ = writeln!(text, "const {name} = {value}u;"));
        declare_shared(operation, &mut text);
        let common = [shader!("entry"), shader!("lanes"), shader!("math"), shader!("halves"), shader!("output")];
        common.iter().chain(files).try_for_each(|file| expand(file, &constants, &mut text))?;

        let (mut binding, general) = (1, constants.len());
        for (index, (role, load)) in self.inputs().enumerate() {
            let name = role.name();
            binding += usize::from(load != Load::Number);
            _ = writeln!(text, "const {name}_INDEX = {index};\nconst {name}_BINDING = {binding};");
            constants.truncate(general);
            constants.extend_from_slice(&load.flags());
            let is_factor = matches!((self.kernel, role), (Kernel::Product { .. }, Role::A | Role::B));
            let reader = if load.quantized().is_some() { shader!("input_quantized") } else { shader!("input") };
            for file in [reader, if is_factor { shader!("matmul_factor") } else { "" }] {
                expand(&substitute(file, b"$", &name), &constants, &mut text)?;
            }
        }
        Ok(text)
    }
}

/// What both devices take from one definition in Rust: the elementwise operation, and a table.
fn declare_shared(operation: Option<Elementwise>, text: &mut String) {
    if let Some(operation) = operation {
        text.push_str("fn operation(");
        operation.operands().iter().for_each(|operand| _ = write!(text, "{operand}: F, "));
        _ = writeln!(text, ") -> F {{ return {}; }}", operation.formula());
    }
    text.push_str("const INVERSE_PI_BITS = array(");
    INVERSE_PI_BITS.iter().for_each(|word| _ = write!(text, "{word}u, "));
    text.push_str(");\n");
}

#[cfg(all(test, not(target_arch = "wasm32")))]
mod tests;
