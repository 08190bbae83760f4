//! Every elementwise operation, defined once.
//!
//! A formula is both Rust and WGSL, over the functions of `shaders/math.wgsl`. The CPU compiles it into a
//! SIMD loop and the GPU pastes it into a shader, so a new operation is one row here.

/// Calls `$consumer!` with the rows `Variant method: "name in JavaScript" (operands) => formula;`.
macro_rules! with_table {
    ($consumer:ident) => {
        $consumer! {
            Copy: "copy" (x) => x;
            Neg neg: "neg" (x) => negate(x);
            Abs abs: "abs" (x) => absolute(x);
            Sqrt sqrt: "sqrt" (x) => sqrt(x);
            Reciprocal reciprocal: "reciprocal" (x) => 1.0 / x;
            Exp exp: "exp" (x) => exp_of(x);
            Log log: "log" (x) => log_of(x);
            Log1p log1p: "log1p" (x) => log1p(x);
            Expm1 expm1: "expm1" (x) => expm1(x);
            Sin sin: "sin" (x) => sine(reduce_angle(x, 0));
            Cos cos: "cos" (x) => sine(reduce_angle(x, 1));
            Tanh tanh: "tanh" (x) => tanh_of(x);
            Erf erf: "erf" (x) => erf(x);
            ErfDerivative erf_derivative: "erfDerivative" (x) => erf_derivative(x);
            Sigmoid sigmoid: "sigmoid" (x) => sigmoid(x);
            Relu relu: "relu" (x) => relu(x);
            Gelu gelu: "gelu" (x) => gelu(x);
            GeluTanh gelu_tanh: "geluTanh" (x) => gelu_tanh(x);
            Silu silu: "silu" (x) => silu(x);
            IsNan is_nan: "isNan" (x) => truth(is_nan(x));
            IsInf is_inf: "isInf" (x) => truth(is_infinite(x));
            IsFinite is_finite: "isFinite" (x) => truth(is_finite(x));
            Signbit signbit: "signbit" (x) => truth(is_signed(x));
            Equal equal: "equal" (a, b) => truth(equal(a, b));
            Less less: "less" (a, b) => truth(below(a, b));
            Step step: "step" (x, threshold) => truth(at_most(threshold, x));
            Add add: "add" (a, b) => a + b;
            Sub sub: "sub" (a, b) => a - b;
            Mul mul: "mul" (a, b) => a * b;
            Div div: "div" (a, b) => divide(a, b);
            Pow pow: "pow" (a, b) => power(a, b);
            Minimum minimum: "minimum" (a, b) => minimum(a, b);
            Maximum maximum: "maximum" (a, b) => maximum(a, b);
            Fmin fmin: "fmin" (a, b) => minimum(unless_nan(a, b), unless_nan(b, a));
            Fmax fmax: "fmax" (a, b) => maximum(unless_nan(a, b), unless_nan(b, a));
            Fma fma: "fma" (a, b, c) => fma(a, b, c);
            Where select: "where" (condition, a, b) => pick(equal(condition, splat(0.0)), b, a);
            Clamp clamp: "clamp" (x, low, high) => minimum(maximum(x, low), high);
        }
    };
}
pub(crate) use with_table;

macro_rules! define {
    ($($variant:ident $($method:ident)? : $name:literal ($($operand:ident),*) => $formula:expr;)*) => {
        /// An operation that computes each element from the operands' elements at the same place.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum Elementwise {
            $(#[doc = concat!("`", stringify!($formula), "`")] $variant),*
        }

        impl Elementwise {
            /// Every operation, in the order of their numbers.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// The most operands that any has.
            pub(crate) const MAX_OPERANDS: usize = 3;

            /// Its name in JavaScript.
            pub fn name(self) -> &'static str {
                match self { $(Self::$variant => $name),* }
            }

            pub(crate) fn operands(self) -> &'static [&'static str] {
                match self { $(Self::$variant => &[$(stringify!($operand)),*]),* }
            }

            pub(crate) fn formula(self) -> &'static str {
                match self { $(Self::$variant => stringify!($formula)),* }
            }
        }
    };
}
with_table!(define);
