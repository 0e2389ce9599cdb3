#pragma once

namespace graphfeed {

inline constexpr const char* kPageHead = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { max-width: 1060px; margin: 0 auto; padding: 20px; background: #f4f6f9; color: #1c2533;
       font: 14px/1.45 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { margin: 0; font-size: 24px; }
h2 { margin: 22px 0 8px; font-size: 17px; }
h3 { margin: 0; font-size: 14px; }
p { margin: 0 0 6px; color: #566274; }
code { padding: 1px 4px; border-radius: 4px; background: #1c253312; color: #1c2533; font-size: 12.5px; }
summary { cursor: pointer; }
.cards, .tiles { display: grid; gap: 12px; }
.cards { grid-template-columns: repeat(auto-fill, minmax(min(420px, 100%), 1fr)); }
.tiles { grid-template-columns: repeat(auto-fit, minmax(150px, 1fr)); margin: 12px 0; }
.tiles b { display: block; font-size: 21px; }
.card { min-width: 0; padding: 12px 16px; border: 1px solid #dfe4ec; border-radius: 8px;
        background: white; overflow-x: auto; }
.tall { display: grid; grid-row: span 2; }
body > .card { margin-top: 10px; }
.warning { padding: 8px 16px 2px; border-color: #ecd3a5; border-left: 4px solid #d9822b; background: #fffaf0; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th { color: #566274; font-size: 11px; letter-spacing: .04em; }
th, td { max-width: 420px; padding: 4px 8px; text-align: left; vertical-align: top; }
tr + tr td { border-top: 1px solid #edf0f5; }
.number + :not(.number) { padding-left: 32px; }
.number { text-align: right; white-space: nowrap; }
svg { display: block; width: 100%; }
svg text { fill: #566274; font-size: 11px; pointer-events: none; }
svg .middle { text-anchor: middle; }
svg .end { text-anchor: end; }
svg .light { fill: white; }
svg .dark { fill: #1c2533; }
rect { shape-rendering: crispEdges; }
.bar, .pale, .marked { shape-rendering: auto; }
.bar { fill: #3572d4; }
.pale { fill: #a9c4ef; }
.marked { fill: #d9822b; }
.absent { fill: #d8d8d8; }
.grid { stroke: #e6eaf0; }
.mean { stroke: #1c2533; stroke-dasharray: 4 3; }
</style>
)";

}  // namespace graphfeed
