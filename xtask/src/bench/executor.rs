//! `swc-boot` beside `tar`, and its memory on a large download.

use std::io::{self, BufRead, BufReader, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use swc_tools::process::Run;

use super::measure::Cost;
use super::{table, write};
use crate::Outcome;

const HEAD: &str = "apiVersion: swc/v1\nname: bench\nnodes:\n  a:\n";
const BUNDLE: &str = "out/nodes/a/bundle.tar.gz";

pub fn run(compiler: &Path, executor: &Path, released: &Path, folder: &Path) -> Outcome {
    table("Executor", &[&["Work"][..], &Cost::COLUMNS].concat());
    let compile = |name: &str, settings: &str| -> Outcome<PathBuf> {
        let folder = folder.join(name);
        write(&folder.join("cluster.yaml"), &format!("{HEAD}{settings}"))?;
        Cost::of(compiler, "bundle cluster.yaml --emit tar", &folder).map(|_| folder)
    };
    let root = |folder: &Path, name: String| {
        std::fs::create_dir(folder.join(&name)).map(|()| name).map_err(|error| format!("cannot make a root: {error}"))
    };
    let apply = |executor: &Path, folder: &Path, name: String| {
        Cost::of(executor, &format!("apply {BUNDLE} --root {}", root(folder, name)?), folder)
    };

    let file = |index: usize| {
        format!("      /srv/{}/{index}.conf: {{content: {}}}\n", index % 20, format!("v{index}-").repeat(200))
    };
    let files = compile("files", &format!("    files:\n{}", (0..1000).map(file).collect::<String>()))?;
    let today = |run| apply(executor, &files, format!("today-{run}"));
    let last = |run| apply(released, &files, format!("last-{run}"));
    let tar = |run| {
        let root = root(&files, format!("tar-{run}"))?;
        let unpacked = Cost::of("tar", &format!("-xf {BUNDLE} -C {root}"), &files)?;
        Ok(unpacked.then(Cost::of("sync", &format!("-f {root}"), &files)?))
    };
    let costs = Cost::least_of_each(15, &[&today as &dyn Fn(usize) -> Outcome<Cost>, &last, &tar])?;
    let (applied, before, floor) = (costs[0], costs[1], costs[2]);
    println!(
        "| `apply` of 1,000 files | {applied} |\n| The same, by the last release | {before} |\n| `tar -x`, then `sync -f` | {floor} |"
    );

    let make =
        "head -c 500000000 /dev/urandom >blob && tar -c blob | gzip -1 >large.tgz && rm blob && sha256sum large.tgz";
    let made = Command::new("sh").args(["-c", make]).current_dir(folder).run().stdout;
    let hash = made.split(' ').next().unwrap_or_default();
    let url = serve_once(folder.join("large.tgz")).map_err(|error| format!("cannot serve on loopback: {error}"))?;
    let large = compile(
        "large",
        &format!("    downloads: {{/opt/large: {{url: '{url}', sha256: '{hash}', unpack: true}}}}\n"),
    )?;
    println!("| Download and unpack 500 MB, curl included | {} |", apply(executor, &large, "root".into())?);

    let size = executor.metadata().map_err(|error| format!("cannot read {}: {error}", executor.display()))?.len();
    println!(
        "\n`apply` takes {:.2} times the wall time of `tar`. The executor has {size} bytes.",
        applied.wall / floor.wall
    );
    Ok(())
}

/// Answers one request on loopback with the file, and gives its URL.
fn serve_once(path: PathBuf) -> io::Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}/large.tgz", listener.local_addr()?);
    std::thread::spawn(move || -> io::Result<u64> {
        let (mut stream, _) = listener.accept()?;
        BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty()).for_each(drop);
        let mut file = std::fs::File::open(path)?;
        write!(stream, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\nConnection: close\r\n\r\n", file.metadata()?.len())?;
        io::copy(&mut file, &mut stream)
    });
    Ok(url)
}
