export * from "./controls";
export * from "./format";
export * from "./Icon";
export * from "./layout";
export * from "./SignIn";
export * from "./states";
export * from "./Table";
export * from "./values";
