use crate::oracle::{infinity, magnitude, midpoints};
use halfmat::half::{bf16, f16};
use halfmat::{Element, ErrorKind, FloatType, Saturate, cast, inspect, round};

const HALF_TYPES: [FloatType; 2] = [FloatType::Float16, FloatType::BFloat16];

fn narrow<T: Element>(values: &[T], to: FloatType, saturate: Saturate) -> Vec<u16> {
    let mut bits = vec![0u16; values.len()];
    match to {
        FloatType::Float16 => cast::<T, f16>(values, bytemuck::cast_slice_mut(&mut bits), saturate),
        _ => cast::<T, bf16>(values, bytemuck::cast_slice_mut(&mut bits), saturate),
    }
    .unwrap();
    bits
}

fn widen<T: Element + Default>(bits: &[u16], from: FloatType) -> Vec<T> {
    let mut values = vec![T::default(); bits.len()];
    match from {
        FloatType::Float16 => cast::<f16, T>(bytemuck::cast_slice(bits), &mut values, Saturate::No),
        _ => cast::<bf16, T>(bytemuck::cast_slice(bits), &mut values, Saturate::No),
    }
    .unwrap();
    values
}

tests! {
    fn every_half_widens_exactly_and_narrows_back() {
        let all: Vec<u16> = (0..=u16::MAX).collect();
        for dtype in HALF_TYPES {
            let wide: Vec<f32> = widen(&all, dtype);
            for (&bits, value) in all.iter().zip(&wide) {
                assert_eq!(value.is_sign_negative(), bits >= 0x8000);
                match (bits & 0x7fff).cmp(&infinity(dtype)) {
                    std::cmp::Ordering::Less => assert_eq!(f64::from(value.abs()), magnitude(bits & 0x7fff, dtype)),
                    std::cmp::Ordering::Equal => assert!(value.is_infinite()),
                    std::cmp::Ordering::Greater => assert!(value.is_nan()),
                }
            }
            assert!(narrow(&wide, dtype, Saturate::No) == all);
            assert!(widen::<i8>(&all, dtype).iter().zip(&wide).all(|(&whole, &x)| whole == x as i8));
            assert!(widen::<u16>(&all, dtype).iter().zip(&wide).all(|(&whole, &x)| whole == x as u16));
            assert!(widen::<i64>(&all, dtype).iter().zip(&wide).all(|(&whole, &x)| whole == x as i64));
        }
    }

    fn midpoints_round_once_to_even() {
        for dtype in HALF_TYPES {
            let (singles, expected) = midpoints(dtype, |x| [(x as f32).next_down(), x as f32, (x as f32).next_up()]);
            assert!(narrow(&singles, dtype, Saturate::No) == expected);
            let (doubles, expected) = midpoints(dtype, |x| [x.next_down(), x, x.next_up()]);
            assert!(narrow(&doubles, dtype, Saturate::No) == expected);
            let scalars = doubles.iter().map(|&x| round(x, dtype).to_bits());
            assert!(scalars.eq(widen::<f32>(&expected, dtype).iter().map(|x| x.to_bits())));
        }
    }

    fn wide_integers_round_once() {
        assert_eq!(narrow(&[16842753i32], FloatType::BFloat16, Saturate::No), [0x4b81]);
        assert_eq!(narrow(&[1157425104234217473i64, i64::MIN], FloatType::BFloat16, Saturate::No), [0x5d81, 0xdf00]);
        assert_eq!(narrow(&[u64::MAX], FloatType::BFloat16, Saturate::No), [0x5f80]);
    }

    fn saturation_has_two_kinds() {
        let values = [1e300, f64::NEG_INFINITY, 1.0];
        assert_eq!(narrow(&values, FloatType::Float16, Saturate::No), [0x7c00, 0xfc00, 0x3c00]);
        assert_eq!(narrow(&values, FloatType::Float16, Saturate::All), [0x7bff, 0xfbff, 0x3c00]);
        assert_eq!(narrow(&values, FloatType::Float16, Saturate::Finite), [0x7bff, 0xfc00, 0x3c00]);
    }

    fn inspection_counts_losses() {
        let found = inspect(&[1e6, 1e-9, 2049.0, 1.0, f32::NAN, f32::INFINITY], FloatType::Float16);
        assert_eq!([found.overflow, found.underflow, found.inexact, found.nan, found.infinite], [1, 1, 3, 1, 1]);
        assert_eq!(found.max_error, 1.0);
    }

    fn bad_casts_are_errors() {
        assert_eq!(cast(&[1f32], &mut [f16::ZERO; 2], Saturate::No).unwrap_err().kind(), ErrorKind::ShapeMismatch);
        assert_eq!(cast(&[1i8], &mut [0i32], Saturate::No).unwrap_err().kind(), ErrorKind::InvalidArgument);
    }
}
