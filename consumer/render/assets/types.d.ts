// What the page is given: the shapes of lineage_core/report/rows.py and consumer/query/. Only the type checker reads this.

type Maybe<T> = T | null | undefined;
type Child = Node | string | false | 0 | null | undefined | Child[];
type Direction = "upstream" | "downstream";
type Pair = [source: string, target: string];

interface Column {
  id: string;
  name: string;
  type?: Maybe<string>;
  comment?: Maybe<string>;
  dropped?: boolean;
}
interface Table {
  id: string;
  catalog?: Maybe<string>;
  database?: Maybe<string>;
  name: string;
  kind: string;
  dropped: boolean;
  comment?: Maybe<string>;
  written_at?: string;
  renamed_to?: string;
  columns: Column[];
  /** How many edges it has in the whole graph. */
  upstream?: number;
  downstream?: number;
}
interface Edge {
  source: string;
  target: string;
  direct?: boolean;
  kind?: string;
  kinds?: string[];
  guessed?: boolean;
  expression?: string;
  via?: string[];
  via_columns?: string[];
  jobs?: string[];
  retired_at?: string;
}
interface Job {
  id: string;
  kind: string;
  name: Maybe<string>;
  sql: string;
  reads: string[];
  writes: string[];
  uses?: string[];
  problems: string[];
  runs?: number;
  failures?: number;
  user?: string;
  last_seen?: string;
  retired_at?: string;
  broken_reason?: Maybe<string>;
  last_failed_at?: string;
  last_error?: string;
  formulas?: Record<string, string>;
}
interface JobSummary {
  job: string;
  kind: string;
  name: Maybe<string>;
  user?: Maybe<string>;
  last_seen?: Maybe<string>;
  writes: string[];
}
interface Use extends JobSummary {
  source: string;
  broken_reason?: Maybe<string>;
}
interface Reader {
  user: Maybe<string>;
  app: Maybe<string>;
  name: Maybe<string>;
  last_seen?: string;
  queries?: number;
}
interface Query extends Reader {
  source: string;
  named?: boolean;
  via?: string[];
}
interface Caveat {
  code: string;
  message: string;
}
interface Problem extends Caveat {
  place: string;
}
interface Match {
  id: string;
  table: string;
  name: string;
  kind: string;
  type?: Maybe<string>;
  comment?: Maybe<string>;
  dropped: boolean;
}
interface Matches {
  matches: Match[];
  more: boolean;
}

interface Edges {
  tables: Table[];
  table_edges: Edge[];
  column_edges: Edge[];
  influences: Edge[];
}
/** The tables to draw, with every edge between them. */
interface Picture extends Edges {
  reads: Pair[];
  places: Record<string, [layer: number, order: number]>;
  notes: string[];
}
/** What is known about one node. It may hold more than concerns the node. */
interface Details extends Edges {
  node: string;
  table: string;
  view_reads: Edge[];
  jobs: Job[];
  used_by: Use[];
  queried_by: Query[];
  caveats: Caveat[];
}
interface Exported extends Picture {
  start: Maybe<string>;
  jobs: Job[];
  used_by: Use[];
  queried_by: Query[];
  caveats: Caveat[];
  problems: Problem[];
  readers: (Reader & { tables: string[]; columns: string[] })[];
}
/** The server, or the graph inside an exported page. */
interface Source {
  maxTables: number;
  search(text: string, limit: number): Promise<Matches>;
  details(name: string): Promise<Details>;
  picture(tables: string[], jobs?: string[]): Promise<Picture>;
}

interface ImpactedJob extends JobSummary {
  reason: string;
  dormant: boolean;
}
interface Impact {
  breaks: ImpactedJob[];
  ends: ImpactedJob[];
  affected: string[];
  caveats: Caveat[];
  readers: (Reader & { breaks: boolean; reason: Maybe<string>; dormant: boolean })[];
}
interface TroubledJob extends JobSummary {
  state: string;
  since: string;
  reason: string;
  failures: number;
  dormant: boolean;
}
interface Freshness {
  id: string;
  written_at: Maybe<string>;
  usual_interval_seconds: Maybe<number>;
  overdue: boolean;
  cause: Maybe<{ path: string[]; job: Maybe<TroubledJob> }>;
}
interface Status {
  as_of: Maybe<string>;
  table: Maybe<Freshness>;
  broken: TroubledJob[];
  failing: TroubledJob[];
  overdue: Freshness[];
  jobs: number;
  resolved_jobs: number;
  missing_schemas: { table: string; jobs: number }[];
  caveats: Caveat[];
}
interface Unused {
  since: Maybe<string>;
  watched: boolean;
  table_count: number;
  column_count: number;
  caveats: Caveat[];
  tables: {
    id: string;
    kind: string;
    written_at: Maybe<string>;
    last_reader: Maybe<Reader>;
    read_by: string[];
    jobs: JobSummary[];
  }[];
  columns: { id: string; table: string; last_reader: Maybe<Reader>; used_by: JobSummary[] }[];
}

/** A line in the picture, between two tables, two columns, or a column and the table whose rows it chooses. */
interface Wire {
  source: string;
  target: string;
  look: string;
}
interface Model {
  picture: Picture;
  tables: Map<string, Table>;
  tableOf: Map<string, string>;
  tableWires: Wire[];
  columnWires: Wire[];
  influenceWires: Wire[];
}
interface Path {
  nodes: Set<string>;
  wires: Set<Wire>;
  tables: Set<string>;
}
/** How a model is shown. */
interface View {
  selected?: string;
  path?: Path;
  columns: boolean;
  opened: string[];
  /** A word for a table, such as "breaks". */
  marks?: Map<string, string>;
  canGrow: boolean;
}
/** A box, or with no size a point where a wire passes a layer. `y` is its top. */
interface Slot {
  x: number;
  y: number;
  width: number;
  height: number;
}
interface Box extends Slot {
  table: Table;
  element: HTMLElement;
  ports: Map<string, number>;
}
interface Scene {
  boxes: Map<string, Box>;
  routes: Map<string, Slot[]>;
}
interface Bounds {
  left: number;
  right: number;
  top: number;
  bottom: number;
}
/** Fetches what a screen needs, and gives the function that shows it. That is not called if the address has moved on. */
type ScreenLoader = (query: URLSearchParams) => Promise<() => void>;
