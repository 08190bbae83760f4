//! Made-up operands.

/// Within ±1, and exact in every float type.
pub fn random_values(count: usize) -> Vec<f32> {
    let mut random = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| f32::from(random.i8(..)) / 128.0).collect()
}
