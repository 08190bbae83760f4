use crate::oracle::{FLOAT_TYPES, assert_product, exact_values, transposed};
use halfmat::half::bf16;
use halfmat::{Device, ErrorKind, FloatType, MatmulOptions, Matrix, Saturate, Target, Tensor, matmul};

/// Multiplies with each operand stored as is or transposed, checks the result, and returns it.
pub async fn check_product(device: &Device, shape: [usize; 3], dtypes: [FloatType; 2], flips: [bool; 2]) -> Vec<f32> {
    let [m, k, n] = shape;
    let (a, b) = (exact_values(m * k, 1), exact_values(k * n, 2));
    let store = |values: &[f32], rows, columns, side: usize| match flips[side] {
        true => {
            Tensor::from_slice(&transposed(values, rows, columns), &[columns, rows], dtypes[side], Saturate::No, device)
        }
        false => Tensor::from_slice(values, &[rows, columns], dtypes[side], Saturate::No, device),
    };
    let options = MatmulOptions { transpose_a: flips[0], transpose_b: flips[1], ..Default::default() };
    let product = store(&a, m, k, 0).unwrap().matmul(&store(&b, k, n, 1).unwrap(), options, Target::default());
    let values = product.unwrap().to_vec().await.unwrap();
    assert_product(&values, &a, &b, shape, &format!("{dtypes:?} {flips:?}"));
    values
}

tests! {
    fn products_are_right_around_every_edge() {
        let rows = [1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 15, 16, 17, 23, 24, 25, 263, 264, 265];
        let depths = [0, 1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 383, 384, 385, 1637, 1638, 1639, 8191, 8192, 8193];
        let columns = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 255, 256, 257, 264, 265, 513, 1025, 6145, 8193];
        let mut random = fastrand::Rng::with_seed(7);
        let mut checked = 0;
        while checked < 1500 {
            let shape = [&rows[..], &depths, &columns].map(|sizes| *random.choice(sizes).unwrap());
            if shape.into_iter().fold(1, usize::saturating_mul) <= 300_000 {
                let dtypes = [(); 2].map(|()| random.choice(FLOAT_TYPES).unwrap());
                check_product(&Device::cpu(), shape, dtypes, [random.bool(), random.bool()]).await;
                checked += 1;
            }
        }
    }

    fn slices_multiply() {
        let (a, weights) = ([1f32, 2.0, 3.0], [1.0, 0.0, 1.0, 0.5, 0.5, 0.5].map(bf16::from_f32));
        let (a, b) = (Matrix::new(&a, 1, 3).unwrap(), Matrix::new(&weights, 2, 3).unwrap());
        let mut out = [0f32; 2];
        matmul(a, b.transposed(), &mut out).unwrap();
        assert_eq!(out, [4.0, 3.0]);
        assert_eq!(matmul(a, b, &mut out).unwrap_err().kind(), ErrorKind::ShapeMismatch);
    }
}

#[cfg(not(target_arch = "wasm32"))]
tests! {
    fn thread_count_changes_no_bit() {
        for shape in [[1, 700, 1001], [6, 700, 333], [70, 500, 301]] {
            for flip in [false, true] {
                let mut results = Vec::new();
                for threads in [1, 2, 5] {
                    halfmat::set_threads(threads);
                    results.push(check_product(&Device::cpu(), shape, [FloatType::Float32, FloatType::Float16], [false, flip]).await);
                }
                assert!(results[0] == results[1] && results[0] == results[2]);
            }
        }
        halfmat::set_threads(1);
    }
}
