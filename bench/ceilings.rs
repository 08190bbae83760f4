//! What the hardware allows wasm: multiply-adds with no loads, and loads with next to no arithmetic.

#![no_std]

use core::arch::wasm32::*;
use core::hint::black_box;

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    unreachable()
}

/// Does `turns` × 12 × 4 multiply-adds.
#[unsafe(no_mangle)]
pub extern "C" fn multiply_add(turns: usize) -> f32 {
    let (factor, term) = (f32x4_splat(black_box(0.5)), f32x4_splat(black_box(1.0)));
    let mut sums: [v128; 12] = core::array::from_fn(|index| f32x4_splat(black_box(index as f32)));
    for _ in 0..turns {
        #[cfg(target_feature = "relaxed-simd")]
        let step = |sum| f32x4_relaxed_madd(factor, term, sum);
        #[cfg(not(target_feature = "relaxed-simd"))]
        let step = |sum| f32x4_add(f32x4_mul(sum, factor), term);
        sums = sums.map(step);
    }
    sums.iter().map(|&sum| f32x4_extract_lane::<0>(sum)).sum()
}

fn read<const STREAMS: usize>(start: usize, bytes: usize) -> i32 {
    let (length, mut seen) = (bytes / STREAMS / 64 * 64, [i32x4_splat(0); STREAMS]);
    for at in (start..start + length).step_by(32) {
        for (stream, seen) in seen.iter_mut().enumerate() {
            // SAFETY: the page has grown the memory to hold `bytes` from `start` on.
            let [low, high] = unsafe { ((at + stream * length) as *const [v128; 2]).read() };
            *seen = v128_xor(*seen, v128_xor(low, high));
        }
    }
    seen.iter().fold(0, |all, &seen| all ^ i32x4_bitmask(seen) as i32)
}

#[unsafe(no_mangle)]
pub extern "C" fn read_streams(start: usize, bytes: usize, streams: usize) -> i32 {
    match streams {
        2 => read::<2>(start, bytes),
        4 => read::<4>(start, bytes),
        _ => read::<8>(start, bytes),
    }
}
