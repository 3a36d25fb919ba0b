//! The few functions of libm that Lua, SQLite and the standard library call, so that no command has to load it.

macro_rules! provide {
    ($($name:ident($($argument:ident: $type:ty),*);)*) => {$(
        // SAFETY: it has the name and the signature of the C function that it stands for.
        #[unsafe(no_mangle)]
        extern "C" fn $name($($argument: $type),*) -> f64 {
            libm::$name($($argument),*)
        }
    )*};
}

provide! {
    acos(x: f64);
    asin(x: f64);
    atan2(y: f64, x: f64);
    cos(x: f64);
    cosh(x: f64);
    exp(x: f64);
    exp2(x: f64);
    ldexp(x: f64, exponent: i32);
    log(x: f64);
    log10(x: f64);
    log2(x: f64);
    pow(x: f64, y: f64);
    sin(x: f64);
    sinh(x: f64);
    tan(x: f64);
    tanh(x: f64);
}

// SAFETY: as above. C passes a pointer to an int that may be written.
#[unsafe(no_mangle)]
extern "C" fn frexp(x: f64, exponent: &mut std::mem::MaybeUninit<i32>) -> f64 {
    let (fraction, power) = libm::frexp(x);
    exponent.write(power);
    fraction
}
