//! Figures as lines in the terminal, a Markdown table and a chart.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

const TABLE: &str = "results.md";
const CHART: &str = "results.svg";
/// The chart's axis is logarithmic, with the target at this x.
const TARGET_X: f64 = 540.0;
const DOUBLING_WIDTH: f64 = 40.0;
const DOUBLINGS_MAX: f64 = 4.0;
const LINE_HEIGHT: usize = 28;

#[derive(Default)]
pub struct Row {
    pub measure: &'static str,
    pub size: String,
    pub figure: String,
    pub peers: String,
    pub target: &'static str,
    /// How many times better than its target the figure is. Absent when there is none, or it needs the peers.
    pub margin: Option<f64>,
}

pub struct Report {
    folder: PathBuf,
    scale: f64,
    rows: Vec<Row>,
}

impl Row {
    fn verdict(&self) -> &'static str {
        let unjudged = if self.target.is_empty() { "no target" } else { "needs the peers" };
        self.margin.map_or(unjudged, |margin| if margin >= 1.0 { "met" } else { "missed" })
    }
}

impl Report {
    /// Removes the last run's results, so that a run which fails leaves none.
    pub fn begin(folder: &Path, scale: f64) -> Result<Self> {
        fs::create_dir_all(folder)?;
        [TABLE, CHART]
            .map(|name| folder.join(name))
            .iter()
            .filter(|path| path.exists())
            .try_for_each(fs::remove_file)?;
        Ok(Self { folder: folder.into(), scale, rows: Vec::new() })
    }

    pub fn add(&mut self, name: &str, took: Duration, rows: Vec<Row>) {
        println!("{name} ({:.0} s)", took.as_secs_f64());
        for row in &rows {
            println!("  {}: {}\n    size: {}", row.measure, row.figure, row.size);
            if !row.peers.is_empty() {
                println!("    peers: {}", row.peers);
            }
            if !row.target.is_empty() {
                println!("    target: {}: {}", row.target, row.verdict());
            }
        }
        self.rows.extend(rows);
    }

    pub fn write(&self) -> Result<()> {
        fs::write(self.folder.join(TABLE), self.table()?)?;
        fs::write(self.folder.join(CHART), self.chart())?;
        println!("{TABLE} and {CHART} are in {}", self.folder.display());
        Ok(())
    }

    fn table(&self) -> Result<String> {
        let mut text = format!("{} cores, scale {}.\n\n", std::thread::available_parallelism()?, self.scale);
        text += "| Measure | Size | Prusik | Peers | Target | Result |\n|---|---|---|---|---|---|\n";
        for row @ Row { measure, size, figure, peers, target, .. } in &self.rows {
            text += &format!("| {measure} | {size} | {figure} | {peers} | {target} | {} |\n", row.verdict());
        }
        Ok(text)
    }

    fn chart(&self) -> String {
        let judged: Vec<_> = self.rows.iter().filter_map(|row| Some((row, row.margin?))).collect();
        let height = (judged.len() + 3) * LINE_HEIGHT;
        let mut svg = format!(
            r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 840 {height}" font-family="sans-serif" font-size="13">
<rect width="840" height="{height}" fill="#fff"/>
<text x="16" y="26" font-weight="bold">Each figure against its target. Further right is better.</text>
<path d="M{TARGET_X} 54V{height}" stroke="#444"/><text x="{TARGET_X}" y="48" text-anchor="middle">target</text>
"##
        );
        for (line, (row, margin)) in (2..).zip(judged) {
            let length = margin.log2().clamp(-DOUBLINGS_MAX, DOUBLINGS_MAX) * DOUBLING_WIDTH;
            let (x, width, top) = (TARGET_X + length.min(0.0), length.abs(), line * LINE_HEIGHT + 6);
            let (colour, baseline) = (if margin >= 1.0 { "#1b7f6b" } else { "#c2410c" }, top + 13);
            svg += &format!(
                r#"<text x="16" y="{baseline}">{}</text>
<rect x="{x:.1}" y="{top}" width="{width:.1}" height="18" fill="{colour}"/>
<text x="824" y="{baseline}" text-anchor="end">{margin:.2}×, {}</text>
"#,
                row.measure,
                row.verdict()
            );
        }
        svg + "</svg>\n"
    }
}
