//! What is right, by arithmetic that shares nothing with the kernels.

use halfmat::FloatType;

pub const FLOAT_TYPES: [FloatType; 3] = [FloatType::Float16, FloatType::BFloat16, FloatType::Float32];

/// The magnitude that a half's bits stand for, with the infinity's pattern as the next power of two.
pub fn magnitude(bits: u16, dtype: FloatType) -> f64 {
    let (fraction_bits, bias) = if dtype == FloatType::Float16 { (10, 15) } else { (7, 127) };
    let (exponent, fraction) = (i32::from(bits >> fraction_bits), i32::from(bits) % (1 << fraction_bits));
    let significand = fraction + if exponent > 0 { 1 << fraction_bits } else { 0 };
    f64::from(significand) * 2f64.powi(exponent.max(1) - bias - fraction_bits)
}

pub fn infinity(dtype: FloatType) -> u16 {
    if dtype == FloatType::Float16 { 0x7c00 } else { 0x7f80 }
}

/// For each pair of neighbouring halves, their midpoint and the values on both sides of it, with the right roundings.
pub fn midpoints<T: Copy + std::ops::Neg<Output = T>>(
    dtype: FloatType,
    around: impl Fn(f64) -> [T; 3],
) -> (Vec<T>, Vec<u16>) {
    let cases = (0..infinity(dtype)).flat_map(|low| {
        let inputs = around((magnitude(low, dtype) + magnitude(low + 1, dtype)) / 2.0);
        inputs.into_iter().zip([low, low + low % 2, low + 1]).flat_map(|(x, bits)| [(x, bits), (-x, bits | 0x8000)])
    });
    cases.unzip()
}

/// Values that every float type holds exactly: of several sizes, with zeros and float16 subnormals among them.
pub fn exact_values(count: usize, seed: u64) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(seed);
    let scale = |random: &mut fastrand::Rng| 2f32.powi(if random.u8(..16) == 0 { -24 } else { random.i32(-9..-4) });
    (0..count).map(|_| random.i32(-127..=127) as f32 * scale(&mut random)).collect()
}

/// Checks a product of row-major matrices against float64 sums, within the documented bound.
pub fn assert_product(actual: &[f32], a: &[f32], b: &[f32], [m, k, n]: [usize; 3], label: &str) {
    assert_eq!(actual.len(), m * n);
    for (index, &value) in actual.iter().enumerate() {
        let terms = (0..k).map(|term| f64::from(a[index / n * k + term]) * f64::from(b[term * n + index % n]));
        let (sum, size) = terms.fold((0.0, 0.0), |(sum, size), term| (sum + term, size + term.abs()));
        let bound = (k + 2) as f64 * 2f64.powi(-24) * size;
        assert!((f64::from(value) - sum).abs() <= bound, "{label} {m}x{k}x{n}: element {index} is {value}, not {sum}");
    }
}

pub fn transposed(values: &[f32], rows: usize, columns: usize) -> Vec<f32> {
    (0..values.len()).map(|index| values[index % rows * columns + index / rows]).collect()
}
