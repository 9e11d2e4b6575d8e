{
  global: ferrite_*;
  local: *;
};
