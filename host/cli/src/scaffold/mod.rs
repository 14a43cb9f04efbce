//! The folder of a new plugin.
//!
//! The SDK, the WIT and the scripts that install tools are this repository's own files, embedded as
//! they are, so the folder needs no checkout and always fits the binary that made it.

use std::io::{ErrorKind, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::Path;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use trimtab_contract::manifest::is_plugin_name;
use trimtab_load::ensure_not_reserved;

use crate::builtins::BUILT_INS;

/// A path and its content.
type EmbeddedFile = (&'static str, &'static str);

macro_rules! from_repository {
    ($path:literal) => {
        ($path, include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/../../", $path)))
    };
}

const CONTRACT: &[EmbeddedFile] = &[
    from_repository!("LICENSE"),
    from_repository!("wit/plugin.wit"),
    from_repository!("wit/manifest.schema.json"),
];
const RUST_SDK: &[EmbeddedFile] = include!(concat!(env!("OUT_DIR"), "/rust_sdk.rs"));
const PYTHON_SDK: &[EmbeddedFile] = include!(concat!(env!("OUT_DIR"), "/python_sdk.rs"));
const TYPESCRIPT_SDK: &[EmbeddedFile] = include!(concat!(env!("OUT_DIR"), "/typescript_sdk.rs"));
const WORKSPACE: EmbeddedFile = from_repository!("Cargo.toml");

const RUST_TOOLS: &[EmbeddedFile] = &[
    from_repository!("scripts/common.sh"),
    from_repository!("scripts/with-rust"),
    from_repository!(".cargo/config.toml"),
    from_repository!("rustfmt.toml"),
    // The first build drops what the plugin does not use, and keeps the versions of the rest.
    from_repository!("Cargo.lock"),
];
const PYTHON_TOOLS: &[EmbeddedFile] = &[
    from_repository!("scripts/common.sh"),
    from_repository!("scripts/with-python"),
    from_repository!("ruff.toml"),
];
const REQUIREMENTS: EmbeddedFile = from_repository!("scripts/requirements.txt");
const TYPESCRIPT_TOOLS: &[EmbeddedFile] = &[
    from_repository!("scripts/common.sh"),
    from_repository!("scripts/with-node"),
    from_repository!("biome.json"),
];

const TEMPLATES: &[EmbeddedFile] = &[
    (".gitignore", include_str!("templates/gitignore")),
    ("Makefile", include_str!("templates/Makefile")),
    ("README.md", include_str!("templates/README.md")),
    ("trimtab.yaml", include_str!("templates/trimtab.yaml")),
    ("cases/budget.yaml", include_str!("templates/budget.yaml")),
];
const RUST_TEMPLATES: &[EmbeddedFile] = &[
    ("Cargo.toml", include_str!("templates/rust/Cargo.toml.in")),
    ("src/lib.rs", include_str!("templates/rust/lib.rs")),
    ("src/tests.rs", include_str!("templates/rust/tests.rs")),
];
const PYTHON_TEMPLATES: &[EmbeddedFile] = &[
    ("pyproject.toml", include_str!("templates/python/pyproject.toml.in")),
    ("src/app.py", include_str!("templates/python/app.py")),
    ("tests/test_app.py", include_str!("templates/python/test_app.py")),
];
const TYPESCRIPT_TEMPLATES: &[EmbeddedFile] = &[
    ("package.json", include_str!("templates/typescript/package.json.in")),
    ("tsconfig.json", include_str!("templates/typescript/tsconfig.json.in")),
    ("src/app.ts", include_str!("templates/typescript/app.ts")),
    ("src/app.test.ts", include_str!("templates/typescript/app.test.ts")),
];

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    Rust,
    Python,
    #[value(name = "typescript")]
    TypeScript,
}

impl Language {
    pub fn main_file(self) -> &'static str {
        match self {
            Self::Rust => "src/lib.rs",
            Self::Python => "src/app.py",
            Self::TypeScript => "src/app.ts",
        }
    }
}

/// Makes the folder `name` in the working directory.
pub fn create(name: &str, language: Language) -> Result<()> {
    // The name is also part of a Cargo package's, which cannot start with a digit.
    ensure!(
        is_plugin_name(name) && name.starts_with(|first: char| first.is_ascii_lowercase()),
        "`{name}` cannot be a plugin's name, which is up to 63 lower-case letters, digits and \
         hyphens, starts with a letter and does not end with a hyphen"
    );
    ensure!(
        BUILT_INS.iter().all(|built_in| built_in.name != name),
        "`{name}` is the name of a built-in plugin"
    );
    ensure_not_reserved(name)?;
    let folder = Path::new(name);
    match fs::create_dir(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{name} exists already, and was left as it is")
        }
        created => created.with_context(|| format!("cannot create {name}"))?,
    }
    for (path, content) in files(name, language) {
        let path = folder.join(path);
        write(&path, &content).with_context(|| format!("cannot write {}", path.display()))?;
    }
    // Without this link, the Makefile looks on the PATH.
    _ = env::current_exe().and_then(|binary| symlink(binary, folder.join(".trimtab")));
    Ok(())
}

fn files(name: &str, language: Language) -> Vec<(String, String)> {
    let (templates, tools, sdk, rules) = match language {
        Language::Rust => {
            (RUST_TEMPLATES, RUST_TOOLS, RUST_SDK, include_str!("templates/rust/rules.mk"))
        }
        Language::Python => {
            (PYTHON_TEMPLATES, PYTHON_TOOLS, PYTHON_SDK, include_str!("templates/python/rules.mk"))
        }
        Language::TypeScript => {
            let rules = include_str!("templates/typescript/rules.mk");
            (TYPESCRIPT_TEMPLATES, TYPESCRIPT_TOOLS, TYPESCRIPT_SDK, rules)
        }
    };
    let on_by_default = BUILT_INS.iter().filter(|built_in| built_in.enabled_by_default);
    let turned_off: Vec<_> =
        on_by_default.map(|built_in| format!("  {}: {{enabled: false}}", built_in.name)).collect();
    let fill = |template: &str| {
        (template.replace("{{rules}}", rules.trim_end()))
            .replace("{{tested}}", if language == Language::Python { "draft" } else { "build" })
            .replace("{{name}}", name)
            .replace("{{crate}}", &name.replace('-', "_"))
            .replace("{{main}}", language.main_file())
            .replace("{{rust}}", env!("CARGO_PKG_RUST_VERSION"))
            .replace("{{built-ins}}", &turned_off.join("\n"))
    };

    let mut files = Vec::new();
    files.extend(TEMPLATES.iter().chain(templates).map(|&(path, text)| (path.into(), fill(text))));
    files.extend(tools.iter().map(|&(path, text)| (path.into(), text.into())));
    let in_sdk = |path: &str| format!("sdk/{}", path.trim_start_matches("sdk/"));
    files.extend(CONTRACT.iter().chain(sdk).map(|&(path, text)| (in_sdk(path), text.into())));
    files.extend(match language {
        Language::Rust => Some(("sdk/Cargo.toml".into(), sdk_workspace())),
        Language::Python => Some((REQUIREMENTS.0.into(), python_requirements())),
        Language::TypeScript => None,
    });
    files
}

/// Returns the tables of our workspace that the SDK's crates inherit from.
fn sdk_workspace() -> String {
    let is_inherited = |table: &&str| table.starts_with("workspace.");
    let tables = WORKSPACE.1.split("\n[").filter(is_inherited).flat_map(|table| ["\n[", table]);
    let head = "[workspace]\nresolver = \"3\"\nmembers = [\"libs/*\", \"plugins/*\"]\n";
    [head].into_iter().chain(tables).collect()
}

/// Returns the tools that a plugin needs, at the versions that we test with.
fn python_requirements() -> String {
    let is_needed = |line: &&str| !["flit_core==", "kopf=="].iter().any(|it| line.starts_with(it));
    REQUIREMENTS.1.lines().filter(is_needed).flat_map(|line| [line, "\n"]).collect()
}

fn write(path: &Path, content: &str) -> std::io::Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    let mode = if content.starts_with("#!/") { 0o777 } else { 0o666 };
    fs::File::options()
        .write(true)
        .create_new(true)
        .mode(mode)
        .open(path)?
        .write_all(content.as_bytes())
}
