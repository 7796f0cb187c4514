/** The radius that Redis uses. */
export const EARTH_RADIUS_METRES = 6372797.560856;
export const RADIANS_PER_DEGREE = Math.PI / 180;

/** The distance along a meridian. */
export function northSouthMetres(latitudeA: number, latitudeB: number): number {
  return EARTH_RADIUS_METRES * Math.abs(latitudeB * RADIANS_PER_DEGREE - latitudeA * RADIANS_PER_DEGREE);
}

/** The great-circle distance, by the haversine formula. */
export function metresBetween(longitudeA: number, latitudeA: number, longitudeB: number, latitudeB: number): number {
  const across = Math.sin((longitudeB * RADIANS_PER_DEGREE - longitudeA * RADIANS_PER_DEGREE) / 2);
  if (across === 0) return northSouthMetres(latitudeA, latitudeB);
  const from = latitudeA * RADIANS_PER_DEGREE;
  const to = latitudeB * RADIANS_PER_DEGREE;
  const along = Math.sin((to - from) / 2);
  const haversine = along * along + Math.cos(from) * Math.cos(to) * across * across;
  return 2 * EARTH_RADIUS_METRES * Math.asin(Math.sqrt(Math.min(haversine, 1)));
}
