/** A table of releases whose rows wrap their cells, each under the name of its environment. */
const wrapped = (table: string): string => `
${table} thead, ${table} .none { display: none; }
${table}, ${table} tbody { display: block; }
${table} tbody tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(14rem, 100%), 1fr)); padding-bottom: 0.4rem; }
${table} tbody tr:first-child { border-top: 0; }
${table} tbody th { grid-column: 1 / -1; padding-bottom: 0.2rem; font-size: 1.1rem; }
${table} td { padding-block: 0.2rem; }
${table} td::before { content: attr(data-environment); display: block; padding: 0.1rem 0.7rem; color: var(--faint); font-size: 0.8rem; font-weight: 600; }
${table} .cell:not(.bad, .ask) { padding-block: 0 0.2rem; }`;

export const STYLE = `
:root { color-scheme: light dark; --ink: #1b2130; --faint: #5b6477; --line: #e0e4eb; --edge: #8b94a6; --page: #f6f7f9; --card: #fff;
  --link: #1c5bd1; --good: #14713c; --bad: #b8261c; --ask: #8a5600; --busy: #1c5bd1; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e5e8ef; --faint: #9ba4b6; --line: #2b3240; --edge: #667085; --page: #12151b; --card: #1a1e27;
    --link: #8ab4ff; --good: #68d494; --bad: #ff9088; --ask: #f2c063; --busy: #8ab4ff; }
}
.good { --tone: var(--good); } .bad { --tone: var(--bad); } .ask { --tone: var(--ask); } .busy { --tone: var(--busy); }
.wait, .stop, .plain { --tone: var(--faint); }

* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
header > div, main { max-width: 78rem; margin: 0 auto; padding: 0 1.25rem; }
main { position: relative; padding-block: 2rem 3rem; }
h1, h2, h3, p { margin: 0; }
h1 { font-size: 1.5rem; line-height: 1.25; letter-spacing: -0.01em; }
h2 { font-size: 1.1rem; }
h3 { font-size: 1rem; }
a { color: var(--link); text-underline-offset: 0.15em; }
code, pre { font: 0.92em ui-monospace, SFMono-Regular, Menlo, monospace; }
pre { padding: 0.75rem; border-radius: 6px; background: var(--page); white-space: pre-wrap; word-break: break-all; }
summary { color: var(--link); cursor: pointer; }
q { font-style: italic; }
small, .faint, ::placeholder { color: var(--faint); }
small { display: block; }
small, .small { font-size: 0.84rem; font-weight: 400; }
:focus-visible { outline: 2px solid var(--link); outline-offset: 2px; }
.skip { position: absolute; top: -4rem; left: 1rem; z-index: 1; padding: 0.5rem; background: var(--card); }
.skip:focus { top: 0.5rem; }

header { border-bottom: 1px solid var(--line); background: var(--card); }
header > div { display: flex; flex-wrap: wrap; gap: 0 2rem; align-items: center; }
header a { color: var(--faint); text-decoration: none; }
header a:hover { color: var(--ink); }
header nav { display: flex; gap: 1.5rem; }
header nav a { padding: 0.9rem 0 calc(0.9rem - 2px); border-bottom: 2px solid transparent; white-space: nowrap; }
header nav a[aria-current] { border-color: var(--link); color: var(--ink); font-weight: 600; }
header .brand { display: flex; gap: 0.45rem; align-items: center; padding: 0.8rem 0; color: var(--ink); font-size: 1.1rem; font-weight: 700; }
.brand svg { color: var(--link); }
.who { margin-left: auto; font-size: 0.9rem; }
.count { padding: 0.05rem 0.45rem; border-radius: 1rem; background: var(--ask); color: var(--card); font-size: 0.78rem; font-weight: 700; }
.refresh { position: absolute; top: 0.4rem; right: 1.25rem; color: var(--faint); font-size: 0.8rem; }

:root:not(.scripted) .with-script, #stale:empty { display: none; }
#stale { position: sticky; top: 0.5rem; z-index: 1; }
.title, .buttons, .tabs, .pager, .line, [role=search] { display: flex; flex-wrap: wrap; gap: 0.5rem; align-items: center; }
.title { justify-content: space-between; gap: 0.75rem 1rem; margin-bottom: 1rem; }
input, select, button, .button { padding: 0.42rem 0.85rem; border: 1px solid var(--edge); border-radius: 6px; background: var(--card);
  color: var(--ink); font: inherit; text-decoration: none; }
button, .button { font-weight: 500; text-align: center; cursor: pointer; }
button:hover, .button:hover, .tabs a:hover { border-color: var(--link); }
.primary { border-color: var(--link); background: var(--link); color: var(--card); font-weight: 600; }
[role=search] input { flex: 1; width: 18rem; min-width: 0; }
[role=search] { flex-wrap: nowrap; max-width: 100%; }
label, legend { display: block; padding: 0; font-weight: 600; }
fieldset { min-width: 0; margin: 0; padding: 0; border: 0; }
.choice { display: flex; gap: 0.6rem; align-items: center; padding: 0.45rem 0; border-bottom: 1px solid var(--line); font-weight: 400; cursor: pointer; }
.choice input { margin: 0; }
.choice.tall { align-items: baseline; }
.choice > .faint { margin-left: auto; font-size: 0.9rem; }
.tabs { margin: 1rem 0; }
.tabs a { padding: 0.25rem 0.85rem; border: 1px solid var(--line); border-radius: 1rem; background: var(--card); color: var(--ink); font-size: 0.92rem; text-decoration: none; }
.tabs b { margin-left: 0.2rem; }
.tabs a[aria-current] { border-color: var(--ink); background: var(--ink); color: var(--card); }
.pager { justify-content: center; gap: 1rem; margin: 1rem 0; }

.card { margin-bottom: 1rem; padding: 1.25rem; border: 1px solid var(--line); border-radius: 10px; background: var(--card); }
.card > * + *, .request > * + * { margin-top: 0.6rem; }
.card > .buttons, .request > .buttons { margin-top: 1rem; }
.cards { display: grid; align-items: start; grid-template-columns: repeat(auto-fill, minmax(min(28rem, 100%), 1fr)); gap: 0 1rem; }
.group { margin: 1rem 0 0.6rem; }
.narrow { max-width: 40rem; margin: 1rem auto; padding: 1.75rem; }
.narrow > h3, .narrow > label, .narrow > fieldset, .narrow > h2 { margin-top: 1.1rem; }
.narrow > input, .sign-in input, .sign-in button, .sign-in .button { display: block; width: 100%; margin-top: 0.4rem; }
.narrow > [type=hidden] { display: none; }
.narrow > h1 { margin-top: 0; }
.sign-in { max-width: 25rem; margin-top: 8vh; }
.sign-in > .button, .sign-in > form, .sign-in > .small { margin-top: 1.1rem; }
.sign-in button { margin-top: 0.7rem; }
.or { color: var(--faint); text-align: center; }
.or + form { margin-top: 0; }
.empty { padding: 3rem 1.25rem; text-align: center; }
.empty p { max-width: 38rem; margin-inline: auto; color: var(--faint); }
.notice { margin-bottom: 1rem; padding: 0.65rem 0.9rem; border: 1px solid var(--tone, var(--edge)); border-radius: 8px;
  background: color-mix(in srgb, var(--tone, var(--faint)) 8%, var(--card)); }
.kind { padding: 0.05rem 0.5rem; border: 1px solid var(--line); border-radius: 1rem; color: var(--faint); font-size: 0.78rem; font-weight: 500; vertical-align: 0.08em; }
.badge { display: inline-flex; gap: 0.4rem; align-items: baseline; color: var(--tone); }
.next .badge, .notice .badge, .steps .badge { color: var(--ink); }
.sign { flex: none; width: 1.1rem; height: 1.1rem; border-radius: 50%; background: color-mix(in srgb, var(--tone) 16%, transparent);
  color: var(--tone); font-size: 0.72rem; font-weight: 700; line-height: 1.1rem; text-align: center; transform: translateY(-0.07rem); }
.line { gap: 0.1rem 0.75rem; align-items: baseline; }
.line .badge { font-size: 0.88rem; }
.running { font-size: 1.08rem; font-weight: 600; }
.running code { font-weight: 600; }
.large .running { font-size: 1.5rem; }

table { width: 100%; border-collapse: collapse; }
th, td { text-align: left; vertical-align: top; }
thead th { color: var(--faint); font-size: 0.84rem; font-weight: 600; }
.flush { padding: 0; }
.releases { table-layout: fixed; }
.releases thead th { padding: 0.6rem 1.05rem; }
.releases thead th:first-child { width: 17rem; }
.columns-4 thead th:first-child, .columns-5 thead th:first-child { width: 12rem; }
.releases tbody tr { border-top: 1px solid var(--line); }
.releases tbody th { padding: 0.85rem 1.05rem; }
.releases td { padding: 0.35rem; }
.state { margin-top: 0.2rem; font-size: 0.88rem; font-weight: 500; }
.cell { padding: 0.5rem 0.7rem; border-radius: 8px; }
.cell.bad, .cell.ask, .request { background: color-mix(in srgb, var(--tone) 7%, var(--card)); box-shadow: inset 0 0 0 1px color-mix(in srgb, var(--tone) 35%, var(--card)); }
.cell .next { margin: 0.15rem 0; font-size: 0.88rem; }
.cell summary { margin-top: 0.3rem; font-size: 0.88rem; font-weight: 600; }
.rest { margin: 0.3rem 0 0; padding: 0; list-style: none; }
.rest li { padding: 0.35rem 0; border-top: 1px solid var(--line); }
.rest .running { font-size: 0.92rem; }
.app, .app a { color: var(--faint); font-size: 0.84rem; text-decoration-color: var(--edge); }
.version { color: inherit; text-decoration: none; }
.app a:hover, .version:hover { color: var(--link); text-decoration: underline; }
.whole { user-select: all; }
${wrapped('.columns-many')}
@media (max-width: 72rem) { ${wrapped('.columns-4')} ${wrapped('.columns-5')} }
@media (max-width: 58rem) { ${wrapped('.columns-3')} }
.filters { flex-wrap: wrap; align-items: end; margin-top: 0.25rem; }
.filters label { flex: 1 1 9.5rem; color: var(--faint); font-size: 0.84rem; }
.filters input, .filters select { display: block; width: 100%; height: 2.35rem; font-size: 15px; font-weight: 400; }
.figures { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(20rem, 100%), 1fr)); gap: 0 1rem; margin-top: 0.5rem; }
.figures .card { padding: 0.85rem 1.25rem; }
.figures dl { display: flex; justify-content: space-between; gap: 1rem; margin: 0.3rem 0 0; white-space: nowrap; }
.figures dt { color: var(--faint); font-size: 0.84rem; }
.figures dd { margin: 0; font-size: 1.3rem; font-weight: 600; }
.day { font-size: 0.95rem; }
.timeline + .day { margin-top: 1.5rem; }
.measured { display: flex; flex-wrap: wrap; gap: 0.3rem 1.5rem; justify-content: space-between; }
.chart { max-width: 100%; border-radius: 4px; background: var(--page); }
.chart polyline { fill: none; stroke: var(--tone); stroke-width: 1.5; }
.chart circle { fill: var(--tone); }
.chart .limit { stroke: var(--bad); stroke-dasharray: 4 3; }
.signals { display: flex; flex-wrap: wrap; gap: 0.15rem 2rem; margin: 0; padding: 0; color: var(--faint); font-size: 0.84rem; list-style: none; }

.watch h2 a { margin-left: 0.4rem; font-size: 0.9rem; font-weight: 400; text-decoration-color: var(--edge); }
.watch h3 { margin: 1.5rem 0 0.5rem; }
.watch > .request { --tone: var(--ask); margin-top: 1rem; padding: 1rem; border-radius: 8px; }
.facts { margin-bottom: 0; padding-left: 1.1rem; }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(24rem, 100%), 1fr)); gap: 0 3rem; }
.list { margin-bottom: 0.5rem; font-size: 0.92rem; }
.list td { padding: 0.4rem 0; border-top: 1px solid var(--line); }
.list td:first-child { width: 27%; min-width: 6.5rem; padding-right: 1rem; }
.list.requests td:first-child { width: 62%; }
.requests th, .requests td + td { padding: 0.4rem 0.5rem 0.4rem 0; white-space: nowrap; }
.passages .times { width: 15rem; padding-left: 1rem; }
.steps { display: flex; flex-wrap: wrap; gap: 0.4rem; padding: 0; list-style: none; font-size: 0.92rem; }
.steps li { flex: 1 1 9rem; padding-top: 0.5rem; border-top: 3px solid var(--tone); }
.steps li.plain { border-top-style: dotted; }
.steps small { margin-left: 1.5rem; }
.timeline { margin: 0.6rem 0; padding: 0; font-size: 0.92rem; list-style: none; }
.timeline li { position: relative; display: flex; gap: 0.65rem; align-items: baseline; padding-bottom: 0.85rem; }
.timeline li:last-child { padding-bottom: 0; }
.timeline li:not(:last-child)::before { content: ''; position: absolute; top: 1.45rem; bottom: 0; left: 0.52rem; border-left: 1px solid var(--line); }
.timeline div { flex: 1; }
.when { font-size: 0.84rem; white-space: nowrap; }

@media (max-width: 46rem) {
  header > div, main { padding-inline: 0.85rem; }
  header > div { column-gap: 1rem; }
  header nav { order: 1; width: 100%; }
  header nav a { padding-top: 0.3rem; }
  main { padding-top: 1.1rem; }
  .refresh { position: static; margin-bottom: 0.5rem; }
  .title > form { width: 100%; }
  .card:not(.flush) { padding: 1rem; }
  ${wrapped('.releases')}
  .watch h2 a { display: block; margin: 0; }
  .steps { flex-direction: column; }
  .passages td { display: block; }
  .passages.list td:first-child { width: auto; }
  .passages.list td + td { width: auto; padding: 0 0 0.4rem; border: 0; }
  .steps li, .steps li.plain { flex: none; padding: 0 0 0 0.6rem; border-top: 0; border-left: 3px solid var(--tone); }
  .timeline li { flex-wrap: wrap; row-gap: 0; }
  .timeline div { flex-basis: calc(100% - 2rem); }
  .when { margin-left: 1.75rem; }
}
`;
