//! The `opscope` program.

// A large model is millions of small allocations, and this allocator makes them several times cheaper.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    opscope::cli::main()
}
