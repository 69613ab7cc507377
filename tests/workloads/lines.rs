//! Allocates and touches 64 MiB on marked lines, through the standard library's generics.
fn gate(name: &str) {
    eprintln!("waiting: {}", name);
    std::io::stdin().read_line(&mut String::new()).unwrap();
}

fn obtain(size: usize) -> Vec<f64> {
    Vec::with_capacity(size) // allocates
}

fn fill(cells: &mut Vec<f64>, size: usize) {
    cells.resize(size, 1.5); // touches
}

fn main() {
    let size = (8 << 20) * std::env::args().count();

    gate("ready");
    let mut cells = obtain(size); // calls
    fill(&mut cells, size);
    gate("done");
    assert!(cells.iter().sum::<f64>() > 0.0);
}
