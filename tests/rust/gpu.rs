//! These need an adapter, and fail without one.

use crate::oracle::{FLOAT_TYPES, exact_values, midpoints};
use crate::products::check_product;
use halfmat::{
    AttentionOptions, Device, Elementwise, FloatType, GpuOptions, Operand, QuantizedType, Reduction, Result, Saturate,
    Target, Tensor, Weights, wgpu,
};

async fn open(options: GpuOptions) -> Device {
    let device = Device::open_gpu(options).await.unwrap();
    assert!(!device.gpu().unwrap().is_cautious(), "the GPU failed its first check");
    device
}

/// Only Chromium's software adapter may lack it, so that some run is sure to cover f16 shaders.
async fn adapter_has_f16() -> bool {
    let adapter = wgpu::Instance::default().request_adapter(&Default::default()).await.unwrap();
    let has_f16 = adapter.features().contains(wgpu::Features::SHADER_F16);
    #[cfg(target_arch = "wasm32")]
    let is_chromium = web_sys::window().unwrap().navigator().user_agent().unwrap().contains("Chrome");
    #[cfg(not(target_arch = "wasm32"))]
    let is_chromium = false;
    assert!(has_f16 || is_chromium, "the adapter has no shader-f16");
    has_f16
}

fn sample(shape: &[usize], dtype: FloatType, device: &Device) -> Tensor {
    let count = shape.iter().product();
    Tensor::from_slice(&exact_values(count, count as u64), shape, dtype, Saturate::No, device).unwrap()
}

async fn assert_agree(gpu: &Device, label: &str, compute: impl Fn(&Device) -> Result<Tensor>) {
    let expected: Vec<f32> = compute(&Device::cpu()).unwrap().to_vec().await.unwrap();
    let actual: Vec<f32> = compute(gpu).unwrap().to_vec().await.unwrap();
    assert_eq!(actual.len(), expected.len());
    for (index, (a, e)) in actual.into_iter().zip(expected).enumerate() {
        assert!(!e.is_finite() || (a - e).abs() <= 2e-5 * e.abs().max(1.0), "{label}: element {index} is {a}, not {e}");
    }
}

tests! {
    fn casts_give_the_cpus_bits() {
        let device = open(GpuOptions::default()).await;
        for dtype in [FloatType::Float16, FloatType::BFloat16] {
            let (mut values, _) = midpoints(dtype, |x| [(x as f32).next_down(), x as f32, (x as f32).next_up()]);
            values.extend([0x7f80_0000, 0x7f80_0001, 0xffff_ffff].map(f32::from_bits));
            for saturate in [Saturate::No, Saturate::All, Saturate::Finite] {
                let mut results = Vec::new();
                for device in [&device, &Device::cpu()] {
                    let x = Tensor::from_slice(&values, &[values.len()], FloatType::Float32, Saturate::No, device).unwrap();
                    let back = x.cast(saturate, Target::dtype(dtype)).unwrap().copy(Target::dtype(FloatType::Float32)).unwrap();
                    results.push(back.to_vec::<f32>().await.unwrap().into_iter().map(f32::to_bits).collect::<Vec<_>>());
                }
                assert!(results[0] == results[1], "{dtype} {saturate:?}");
            }
        }
    }

    fn products_are_right_with_and_without_f16_shaders() {
        for without in [wgpu::Features::empty(), wgpu::Features::SHADER_F16] {
            let device = open(GpuOptions { without, ..Default::default() }).await;
            assert_eq!(device.gpu().unwrap().has_f16(), without.is_empty() && adapter_has_f16().await);
            for (index, shape) in [[1, 200, 37], [5, 3000, 12], [33, 47, 65]].into_iter().enumerate() {
                check_product(&device, shape, [FLOAT_TYPES[index], FloatType::Float16], [false, index != 1]).await;
            }
        }
    }

    fn elementwise_operations_agree_with_the_cpu() {
        let gpu = open(GpuOptions::default()).await;
        for &op in Elementwise::ALL {
            assert_agree(&gpu, op.name(), |device| {
                let (x, y) = (sample(&[9, 11], FloatType::Float16, device), sample(&[11], FloatType::BFloat16, device));
                let operands = [Operand::Tensor(&x), Operand::Tensor(&y), Operand::Number(0.5)];
                let mut attempts = (1..=3).map(|count| device.map(op, &operands[..count], Target::default()));
                attempts.find(Result::is_ok).unwrap()
            })
            .await;
        }
    }

    fn layers_agree_with_the_cpu() {
        let gpu = open(GpuOptions { default_limits: true, ..Default::default() }).await;
        let (of, new) = (|shape: &[usize], device: &Device| sample(shape, FloatType::BFloat16, device), Target::default());
        for axis in [0, 1] {
            assert_agree(&gpu, "mean", |d| of(&[70, 1100], d).reduce(Reduction::Mean, Some(&[axis]), false, new)).await;
        }
        assert_agree(&gpu, "softmax", |d| of(&[3, 301], d).softmax(new)).await;
        assert_agree(&gpu, "layer norm", |d| of(&[3, 301], d).layer_norm(&of(&[301], d), &of(&[301], d), 1e-5, new)).await;
        assert_agree(&gpu, "rms norm", |d| of(&[3, 300], d).rms_norm(&of(&[300], d), 1e-5, new)).await;
        assert_agree(&gpu, "rope", |d| of(&[2, 5, 6], d).rope(1e4, 3, new)).await;
        assert_agree(&gpu, "take", |d| of(&[5, 6], d).take(&[4, 0, 4], new)).await;
        assert_agree(&gpu, "attention", |d| {
            let options = AttentionOptions { causal: true, mask: Some(&of(&[300], d)), scale: Some(0.05), ..Default::default() };
            of(&[2, 6, 5, 10], d).attention(&of(&[2, 300, 10], d), &of(&[2, 300, 70], d), options, new)
        })
        .await;
        let top = |device| of(&[2, 5000], device).topk(20);
        assert_eq!(top(&gpu).await.unwrap(), top(&Device::cpu()).await.unwrap());
    }

    fn quantised_weights_are_the_same_on_both_devices() {
        let (gpu, cpu) = (open(GpuOptions::default()).await, Device::cpu());
        let of = |shape: &[usize], device: &Device| sample(shape, FloatType::Float32, device);
        let (integers, scales) = of(&[9, 70], &gpu).quantize(QuantizedType::Q8).unwrap().to_q8().await.unwrap();
        let restored = Weights::from_q8(&integers, &scales, &[9, 70], &cpu).unwrap();
        assert_eq!(restored.to(&gpu).await.unwrap().to_q8().await.unwrap(), (integers, scales));

        for format in [QuantizedType::Q16, QuantizedType::Q8] {
            assert_agree(&gpu, "take", |d| of(&[9, 70], d).quantize(format)?.take(&[8, 0], Target::default())).await;
        }
    }

    fn a_users_own_errors_reach_the_user() {
        let device = open(GpuOptions::default()).await;
        let (x, own) = (sample(&[4], FloatType::Float32, &device), device.gpu().unwrap().device());
        let scope = own.push_error_scope(wgpu::ErrorFilter::Validation);
        let (usage, size) = (wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::STORAGE, 4);
        _ = own.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        assert_eq!(x.add(&x).unwrap().to_vec::<f32>().await.unwrap().len(), 4);
        assert!(scope.pop().await.is_some());
    }

    fn every_tile_is_right_at_default_limits() {
        let device = open(GpuOptions { default_limits: true, ..Default::default() }).await;
        for tile in 0..halfmat::Gpu::tiles().len() {
            device.gpu().unwrap().force_tile(Some(tile));
            let dtypes = [FloatType::Float32, FLOAT_TYPES[tile % 3]];
            check_product(&device, [129, 37, 131], dtypes, [tile % 2 == 0, false]).await;
            check_product(&device, [7, 2100, 68], dtypes, [false, true]).await;
        }
    }
}
