//! The `callgate` command.

fn main() -> std::process::ExitCode {
    callgate::cli::main()
}

/// All that the dependencies want of the C maths library. Loading it would cost a hook a twentieth of its time.
#[cfg(all(target_os = "linux", target_env = "gnu", not(target_feature = "crt-static")))]
#[allow(unsafe_code, reason = "each has the signature and the meaning of the C function that it replaces")]
mod maths {
    #[unsafe(no_mangle)]
    extern "C" fn pow(base: f64, exponent: f64) -> f64 {
        libm::pow(base, exponent)
    }

    #[unsafe(no_mangle)]
    extern "C" fn log(number: f64) -> f64 {
        libm::log(number)
    }
}
