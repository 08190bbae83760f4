//! Puts the shaders through naga. Each kernel meets every value of each of its constants, and every load and store.

use super::*;
use naga::valid::{Capabilities, ValidationFlags, Validator};

const BOOLS: [bool; 2] = [false, true];
const FLOAT_LOADS: [Load; 3] = [Load::Float32, Load::BFloat16, Load::Float16];
const FACTOR_LOADS: [Load; 5] =
    [Load::Float32, Load::BFloat16, Load::Float16, Load::NativeFloat16, Load::UnpackedFloat16];

/// WebGPU's default limit.
const WORKGROUP_BYTES: u32 = 16384;

fn validate(variant: &Variant) {
    let source = variant.source().unwrap();
    let module =
        naga::front::wgsl::parse_str(&source).unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
    let checked = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module);
    let info = checked.unwrap_or_else(|error| panic!("{}", error.emit_to_string(&source)));
    let bytes_in = |space| {
        let is_used = |handle: naga::Handle<naga::GlobalVariable>| !info.get_entry_point(0)[handle].is_empty();
        let globals =
            module.global_variables.iter().filter(|&(handle, global)| global.space == space && is_used(handle));
        globals.map(|(_, global)| module.types[global.ty].inner.size(module.to_ctx())).sum::<u32>()
    };
    assert!(bytes_in(naga::AddressSpace::WorkGroup) <= WORKGROUP_BYTES);
    assert!(bytes_in(naga::AddressSpace::Uniform) as usize <= crate::gpu::pipelines::PARAMETER_BYTES);
}

/// Validates a kernel with and without its optional inputs and subgroups. Loads and stores take turns.
fn check(turn: &mut usize, kernel: Kernel, required: &[Role], optional: &[Role], loads: &[Load]) {
    for (has_optional, subgroups) in [(false, false), (true, kernel.gains_from_subgroups())] {
        *turn += 1;
        let mut inputs = [None; MAX_INPUTS];
        let roles = required.iter().chain(optional.iter().filter(|_| has_optional));
        for (index, (input, &role)) in inputs.iter_mut().zip(roles).enumerate() {
            let loads = if index < required.len() { loads } else { &FLOAT_LOADS };
            *input = Some((role, loads[(*turn / 2 + index) % loads.len()]));
        }
        let output = [FloatType::Float16, FloatType::BFloat16, FloatType::Float32][*turn % 3];
        validate(&Variant { kernel, output, in_quads: *turn % 5 < 2, subgroups, inputs });
    }
}

#[test]
fn elementwise_kernels_are_valid() {
    let turn = &mut 0;
    for &op in Elementwise::ALL {
        let loads = [Load::Float32, Load::BFloat16, Load::Float16, Load::Number];
        check(turn, Kernel::Map(op), &[Role::A, Role::B, Role::C][..op.operands().len()], &[], &loads);
    }
    check(turn, Kernel::Take, &[Role::X, Role::Rows], &[], &FLOAT_LOADS);
    check(turn, Kernel::Rope, &[Role::X, Role::Rotations], &[], &FLOAT_LOADS);
}

#[test]
fn row_kernels_are_valid() {
    let turn = &mut 0;
    for op in [Reduction::Sum, Reduction::Prod, Reduction::Mean, Reduction::Min, Reduction::Max] {
        for (width, is_first, is_last) in (0..8).map(|bits| (1 << (bits / 4 * 6), bits & 1 != 0, bits & 2 != 0)) {
            check(turn, Kernel::Reduce { op, width, is_first, is_last }, &[Role::X], &[], &FLOAT_LOADS);
        }
    }
    for function in [RowFunction::Softmax, RowFunction::UnitLength, RowFunction::RmsNorm, RowFunction::LayerNorm] {
        for threads in [64, 256] {
            check(turn, Kernel::Normalize { function, threads }, &[Role::X], &[Role::Weight, Role::Bias], &FLOAT_LOADS);
        }
    }
    check(turn, Kernel::TopK, &[Role::X], &[Role::Lists], &FLOAT_LOADS);
}

#[test]
fn attention_kernels_are_valid() {
    let turn = &mut 0;
    for (dim, value_dim, row_quads) in [(0, 1, 4), (5, 70, 1), (64, 64, 4), (128, 128, 2), (256, 256, 1), (300, 600, 1)]
    {
        for is_split in BOOLS {
            let kernel = Kernel::Attention { dim, value_dim, row_quads, is_split };
            check(turn, kernel, &[Role::Q, Role::K, Role::V], &[Role::Mask, Role::Rotations], &FLOAT_LOADS);
        }
    }
    check(turn, Kernel::MergeAttention, &[Role::X], &[], &[Load::Float32]);
}

#[test]
fn product_kernels_are_valid() {
    let (turn, activation) = (&mut 0, Elementwise::Gelu);
    let epilogue = [Role::Bias, Role::Gate, Role::Residual, Role::Weight];
    let walks: Vec<_> =
        BOOLS.into_iter().flat_map(|along_k| BOOLS.map(|is_aligned| Walk { along_k, is_aligned })).collect();
    for tile in Tile::all() {
        for (index, (&a, &b)) in walks.iter().zip(walks.iter().rev()).enumerate() {
            let kernel = Kernel::Product { tile, a, b, is_plain: index < 2, whole_quads: index % 2 == 0, activation };
            check(turn, kernel, &[Role::A, Role::B], &epilogue, &FACTOR_LOADS);
        }
    }
    check(turn, Kernel::MergeProduct { activation }, &[Role::X], &epilogue[..3], &[Load::Float32]);
}

#[test]
fn quantized_kernels_are_valid() {
    let (turn, walk) = (&mut 0, Walk { along_k: true, is_aligned: true });
    for format in [QuantizedType::Q16, QuantizedType::Q8] {
        check(turn, Kernel::Quantize(format), &[Role::X], &[], &FLOAT_LOADS);
        let with = |kernel: Kernel, inputs: &[(Role, Load)]| {
            let inputs = std::array::from_fn(|index| inputs.get(index).copied());
            validate(&Variant {
                kernel,
                output: FloatType::Float32,
                in_quads: true,
                subgroups: kernel.gains_from_subgroups(),
                inputs,
            });
        };
        with(Kernel::TakeQuantized, &[(Role::X, Load::Quantized(format)), (Role::Rows, Load::Float32)]);
        for tile in Tile::all() {
            let kernel = Kernel::Product {
                tile,
                a: walk,
                b: walk,
                is_plain: false,
                whole_quads: false,
                activation: Elementwise::Copy,
            };
            with(
                kernel,
                &[(Role::A, Load::Float32), (Role::B, Load::Quantized(format)), (Role::Weight, Load::BFloat16)],
            );
        }
    }
}
